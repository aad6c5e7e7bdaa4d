manifork_add_plugin(product SOURCES product.cpp LIBRARIES nlohmann_json::nlohmann_json)
