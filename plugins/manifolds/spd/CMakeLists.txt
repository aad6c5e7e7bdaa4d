manifork_add_plugin(spd VECTORISED SOURCES spd.cpp LIBRARIES manifork_highway)
