manifork_add_plugin(ilea SOURCES ilea.cpp)
