manifork_add_plugin(pca VECTORISED SOURCES pca.cpp LIBRARIES manifork_highway)
