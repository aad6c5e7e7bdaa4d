// The files that a job's paths name.
#pragma once

#include <filesystem>

#include "data/request.hpp"
#include "support/json.hpp"

namespace manifork {

// Fills in the request's files, and makes `path` absolute. Paths with {rank} are left for each rank
// to look up on its own host.
void resolve_paths(Json& path, const std::filesystem::path& folder, DataRequest& request);

}  // namespace manifork
