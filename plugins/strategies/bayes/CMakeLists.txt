manifork_add_plugin(bayes SOURCES bayes.cpp)
