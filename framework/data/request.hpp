// What a job asks to be read, and how it wants the rows split.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "support/error.hpp"

namespace manifork {

// By name, or by position from 0.
using Column = std::variant<std::string, Index>;

struct Selection {
  std::vector<Column> columns;  // Empty for every column that has no other role.
  std::optional<Column> weights;
  std::optional<Column> id;
  bool drop_missing = false;
};

// Whatever is left open is detected.
struct TextFormat {
  std::optional<char> delimiter;
  std::optional<char> decimal;
  std::optional<bool> header;
  std::optional<bool> comments;
};

struct DataRequest {
  std::vector<std::filesystem::path> files;
  Selection selection;
  TextFormat format;
};

enum class Assignment { contiguous, random, files };

struct ShardRequest {
  std::optional<Index> count;
  Assignment assignment = Assignment::contiguous;
};

}  // namespace manifork
