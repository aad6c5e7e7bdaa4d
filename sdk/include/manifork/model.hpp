// Named arrays that are saved with a result. The rules are in abi/model.h.
#pragma once

#include <string>
#include <vector>

#include "manifork/abi/model.h"
#include "manifork/arrays.hpp"
#include "manifork/error.hpp"

namespace mf {

// A cheap handle, which is false where the host gave no model.
class Model {
 public:
  explicit Model(const mf_model* model) : model_(model) {}

  explicit operator bool() const { return model_ != nullptr; }

  void put(const std::string& name, const Shape& shape, const double* values) const {
    call(model_->put, model_->self, name.c_str(), &shape, values);
  }

  void put(const std::string& name, const Batch& rows) const {
    put(name, Shape(rows.rows(), rows.cols()), rows.data());
  }

  void put(const std::string& name, const Vector& values) const {
    put(name, Shape(values.size()), values.data());
  }

  void put(const std::string& name, double value) const { put(name, Shape(1), &value); }

  void put_table(const std::string& name, const std::vector<std::string>& columns,
                 const Batch& rows, int32_t label = -1) const {
    if (std::ssize(columns) != rows.cols()) throw failure("each column of a table needs a name");
    std::vector<const char*> names;
    names.reserve(columns.size());
    for (const std::string& column : columns) names.push_back(column.c_str());
    const Shape shape(rows.rows(), rows.cols());
    call(model_->put_table, model_->self, name.c_str(), label, names.data(), &shape, rows.data());
  }

  bool has(const std::string& name) const {
    Shape shape;
    return model_->get(model_->self, name.c_str(), &shape) != nullptr;
  }

  // A vector comes back as one column. A negative size accepts any.
  BatchView rows(const std::string& name, Index count = -1, Index width = -1) const {
    Shape shape;
    const double* values = model_->get(model_->self, name.c_str(), &shape);
    const Index columns = shape.rank == 2 ? shape.extents[1] : 1;
    if (values == nullptr || (count >= 0 && count != shape.extents[0]) ||
        (width >= 0 && width != columns)) {
      throw bad_input("the saved model's array '", name, "' is missing or of the wrong size");
    }
    return {values, shape.extents[0], columns};
  }

  Eigen::Map<const Vector> vector(const std::string& name, Index size = -1) const {
    const BatchView column = rows(name, size, 1);
    return view(column.data(), column.size());
  }

  double number(const std::string& name) const { return vector(name, 1)[0]; }

 private:
  const mf_model* model_;
};

}  // namespace mf
