// The output of `manifork plugins`, all of it from the manifests.
#pragma once

#include <string>

#include "plugins/registry.hpp"

namespace manifork {

std::string list_plugins(const Registry& registry, bool as_json);
std::string describe_plugin(const Manifest& manifest, bool as_json);

}  // namespace manifork
