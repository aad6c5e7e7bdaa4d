manifork_add_plugin(gp VECTORISED SOURCES gp.cpp LIBRARIES manifork_highway)
