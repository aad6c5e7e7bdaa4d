manifork_add_plugin(product VECTORISED SOURCES product.cpp LIBRARIES nlohmann_json::nlohmann_json)
