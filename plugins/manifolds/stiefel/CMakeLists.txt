manifork_add_plugin(stiefel VECTORISED SOURCES stiefel.cpp LIBRARIES manifork_highway)
