manifork_add_plugin(grassmann VECTORISED SOURCES grassmann.cpp)
