manifork_add_plugin(kde VECTORISED SOURCES kde.cpp LIBRARIES manifork_highway)
