// What a job asks to be read, and how it wants the rows split.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/stored_array.hpp"
#include "manifork/abi/reader.h"
#include "support/error.hpp"

namespace manifork {

// By name, or by position from 0.
using Column = std::variant<std::string, Index>;

struct Selection {
  std::vector<Column> columns;  // Empty for every column that has no other role.
  std::optional<Column> weights;
  std::optional<Column> id;
  bool drop_missing = false;

  // Read as labels, after the leading ones: what divides rows into shards or groups, or names them.
  std::optional<Column> label;
  std::string label_key;  // Its key in the job.

  // From the loss's manifest.
  Index leading_labels = 0;  // How many of `columns` are labels.
  std::optional<Index> fixed_width;
  std::string ignored_suffix;
};

// Whatever is left open is detected.
struct TextFormat {
  std::optional<char> delimiter;
  std::optional<char> decimal;
  std::optional<bool> header;
  std::optional<bool> comments;
  Index skip = 0;  // Lines at the top.
};

struct DataRequest {
  std::vector<std::filesystem::path> files;
  Selection selection;
  TextFormat format;
  const mf_reader_table* reader = nullptr;  // The loss's, once it is loaded.
  std::vector<StoredArray> arrays = {};     // In place of the files, and treated as they are.
  std::string dataset = {};                 // In HDF5 files.

  // Set if the paths have {rank}. Each rank then reads only its own files, and keeps their rows.
  std::function<std::vector<std::filesystem::path>(int rank)> files_of_rank = {};

  Index input_count() const { return std::ssize(files) + std::ssize(arrays); }

  // For messages.
  std::string input_name(Index index) const {
    if (arrays.empty()) return files[index].string();
    return arrays.size() == 1 ? "the array" : fmt::format("array {}", index);
  }
};

enum class Assignment {
  contiguous,
  random,
  spatial,
  files,
  each_label,  // A shard for each value of the selection's label.
  first_label  // Rows with the same first label stay together.
};

struct ShardRequest {
  std::optional<Index> count;
  Assignment assignment = Assignment::contiguous;
  std::optional<Index> rows_per_shard = {};  // For the default count.
  Index targets = 0;                         // The last columns, which `spatial` ignores.
};

}  // namespace manifork
