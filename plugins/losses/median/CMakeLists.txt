manifork_add_plugin(median SOURCES median.cpp)
