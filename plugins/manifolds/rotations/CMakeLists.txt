manifork_add_plugin(rotations SOURCES rotations.cpp)
