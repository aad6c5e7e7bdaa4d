// Turns a C++ class into a predictor's table.
//
//   P(const Context&, const Request&)
//   std::vector<Column> columns() const
// and, for one row of output for each row of input,
//   Batch predict(const Block&) const
// or, for any other output,
//   Index task_count() const;  Batch run(Index task) const
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "manifork/abi/predictor.h"
#include "manifork/context.hpp"
#include "manifork/export/plugin.hpp"
#include "manifork/model.hpp"
#include "manifork/rows.hpp"

namespace mf {

struct Request {
  Model model;
  Shape row;
  std::optional<Rows> rows;
  std::optional<Rows> given;
  Index top;
};

struct Column {
  std::string name;
  int32_t kind = MF_NUMBER_COLUMN;
};

namespace detail {

template <class P>
class PredictorTable {
  static constexpr bool by_row = requires { &P::predict; };

  struct Instance {
    Instance(const Context& context, const Request& given)
        : request(given), predictor(context, request), columns(predictor.columns()) {
      if (by_row) raw_columns.push_back({"id", MF_ROW_COLUMN});
      for (const Column& column : columns)
        raw_columns.push_back({column.name.c_str(), column.kind});
    }

    Request request;
    P predictor;
    std::vector<Column> columns;
    std::vector<mf_column> raw_columns;
  };

  static Batch output(const Instance& the, Index task) {
    if constexpr (by_row) {
      const Rows& rows = *the.request.rows;
      const Index first = task * rows.block_rows();
      Vector scratch;
      const Block block =
          rows.block(first, std::min(rows.block_rows(), rows.count() - first), scratch);
      const Batch values = at_row(first, [&] { return the.predictor.predict(block); });
      if (values.rows() != block.count()) throw failure("expected a prediction for each row");
      Batch numbered(values.rows(), 1 + values.cols());
      for (Index i = 0; i < values.rows(); ++i) numbered(i, 0) = static_cast<double>(first + i);
      numbered.rightCols(values.cols()) = values;
      return numbered;
    } else {
      return the.predictor.run(task);
    }
  }

 public:
  static mf_status create(const mf_context* context, const mf_request* raw, void** self,
                          mf_error* error) {
    const auto rows = [](const mf_rows* given) {
      return given != nullptr ? std::optional(Rows(given)) : std::nullopt;
    };
    return guard(error, [&] {
      if (by_row && (raw->rows == nullptr || raw->given != nullptr)) {
        throw bad_input("this loss predicts the rows of a file, and takes no --top or --given");
      }
      *self = new Instance(Context(context), {Model(raw->model), raw->row, rows(raw->rows),
                                              rows(raw->given), raw->top});
    });
  }

  static void destroy(void* self) { delete static_cast<Instance*>(self); }

  static const mf_column* columns(const void* self, int64_t* count) {
    const auto& the = *static_cast<const Instance*>(self);
    *count = std::ssize(the.raw_columns);
    return the.raw_columns.data();
  }

  static int64_t task_count(const void* self) {
    const auto& the = *static_cast<const Instance*>(self);
    if constexpr (by_row) {
      return (the.request.rows->count() - 1) / the.request.rows->block_rows() + 1;
    } else {
      return the.predictor.task_count();
    }
  }

  static mf_status run(const void* self, int64_t task, mf_emit_fn emit, void* user,
                       mf_error* error) {
    const auto& the = *static_cast<const Instance*>(self);
    return guard(error, [&] {
      const Batch rows = output(the, task);
      if (rows.cols() != std::ssize(the.raw_columns)) throw failure("expected a value a column");
      emit(user, rows.rows(), rows.data());
    });
  }
};

}  // namespace detail

template <class P>
Tables predictor() {
  using T = detail::PredictorTable<P>;
  Tables tables;
  tables.add<mf_predictor_table, &T::create, &T::destroy, &T::columns, &T::task_count, &T::run>(
      MF_PREDICTOR);
  return tables;
}

}  // namespace mf
