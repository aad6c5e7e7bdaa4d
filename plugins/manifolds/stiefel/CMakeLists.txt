manifork_add_plugin(stiefel SOURCES stiefel.cpp)
