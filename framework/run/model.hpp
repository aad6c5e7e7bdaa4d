// What predicting needs from a run: the loss's arrays, and the names of its labels and columns.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "manifork/abi/model.h"

namespace manifork {

class Model {
 public:
  static constexpr int format_version = 1;

  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  const mf_model* table() const { return &table_; }

  void put(const std::string& name, const mf::Shape& shape, const double* values);

  // Collective: rank 0 takes over the arrays of the others.
  void collect(Team& team);

  // CBOR, with each array as little-endian doubles.
  std::string pack() const;

  // Adds what is packed to what this model has.
  void unpack(std::string_view bytes);

  mf::Shape row;                         // Of the data's numbers.
  std::vector<std::string> names;        // Of their columns; empty without a header.
  std::vector<std::string> label_names;  // Likewise.
  Dictionaries dictionaries;
  std::map<std::string, std::string> tables;  // CSV for the user, by name. They are not packed.

 private:
  struct Stored {
    mf::Shape shape;
    std::vector<double> values;
  };

  void put_table(const std::string& name, int32_t label, const char* const* columns,
                 mf::BatchView rows);

  mf_model table_;
  mutable std::mutex mutex_;
  std::map<std::string, Stored> arrays_;
};

}  // namespace manifork
