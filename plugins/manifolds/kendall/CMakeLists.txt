manifork_add_plugin(kendall SOURCES kendall.cpp)
