manifork_add_plugin(huber SOURCES huber.cpp)
