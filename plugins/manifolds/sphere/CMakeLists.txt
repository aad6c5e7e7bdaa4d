manifork_add_plugin(sphere VECTORISED SOURCES sphere.cpp LIBRARIES manifork_highway)
