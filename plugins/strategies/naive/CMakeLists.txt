manifork_add_plugin(naive SOURCES naive.cpp)
