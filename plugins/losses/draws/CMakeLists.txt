manifork_add_plugin(draws VECTORISED SOURCES draws.cpp LIBRARIES manifork_highway)
