manifork_add_plugin(huber VECTORISED SOURCES huber.cpp)
