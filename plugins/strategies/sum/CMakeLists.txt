manifork_add_plugin(sum SOURCES sum.cpp)
