manifork_add_plugin(kendall VECTORISED SOURCES kendall.cpp LIBRARIES manifork_highway)
