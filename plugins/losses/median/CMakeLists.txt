manifork_add_plugin(median VECTORISED SOURCES median.cpp)
