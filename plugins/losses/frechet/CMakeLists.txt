manifork_add_plugin(frechet VECTORISED SOURCES frechet.cpp LIBRARIES manifork_highway)
