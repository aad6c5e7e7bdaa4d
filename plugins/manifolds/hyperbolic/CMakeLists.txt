manifork_add_plugin(hyperbolic SOURCES hyperbolic.cpp)
