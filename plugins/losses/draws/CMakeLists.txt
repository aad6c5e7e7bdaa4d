manifork_add_plugin(draws SOURCES draws.cpp)
