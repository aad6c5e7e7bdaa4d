manifork_add_plugin(frechet VECTORISED SOURCES frechet.cpp)
