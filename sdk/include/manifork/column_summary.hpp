// The mean and spread of each column, from summaries that merge exactly across shards.
#pragma once

#include <string>

#include "manifork/context.hpp"
#include "manifork/rows.hpp"

namespace mf {

// Calls visit(row, weight) for each row that has weight, in order and on this thread.
template <class Visit>
void for_each_weighted_row(const Rows& rows, Visit visit) {
  Vector scratch;
  for (Index first = 0; first < rows.count(); first += rows.block_rows()) {
    const Block block =
        rows.block(first, std::min(rows.block_rows(), rows.count() - first), scratch);
    for (Index i = 0; i < block.count(); ++i) {
      const double weight = block.weights != nullptr ? block.weights[i] : 1;
      if (weight > 0) visit(row_of(block.values, i), weight);
    }
  }
}

// Of the rows that have weight.
struct ColumnSummary {
  double count = 0;
  double weight = 0;
  double squared_weight = 0;
  Vector mean;
  Vector scatter;  // sum_i w_i (y_i - mean)^2

  explicit ColumnSummary(Index width) : mean(Vector::Zero(width)), scatter(mean) {}

  // About the first row, so that an offset such as a timestamp costs no digits.
  explicit ColumnSummary(const Rows& rows) : ColumnSummary(rows.width()) {
    Vector origin;
    for_each_weighted_row(rows, [&](Eigen::Map<const Vector> row, double w) {
      if (count == 0) origin = row;
      add_row(row, origin, w);
    });
    if (count > 0) mean += origin;
  }

  static Index message_size(Index width) { return 3 + 2 * width; }

  void write(Eigen::Ref<Vector> message) const {
    message << count, weight, squared_weight, mean, scatter;
  }

  // Merges the summaries with which the shards' messages begin.
  static ColumnSummary pooled(const Batch& messages, Index width) {
    ColumnSummary all(width);
    for (Index shard = 0; shard < messages.rows(); ++shard) {
      const auto message = row_of(as_batch(messages), shard);
      if (message[0] == 0) continue;
      const auto part = [&](Index k) { return message.segment(3 + k * width, width); };
      const double share = message[1] / (all.weight + message[1]);
      const Vector gap = part(0) - all.mean;
      all.scatter += part(1) + (all.weight * share * gap).cwiseProduct(gap);
      all.mean += share * gap;
      all.count += message[0];
      all.weight += message[1];
      all.squared_weight += message[2];
    }
    return all;
  }

  // With the divisor n.
  Vector deviation() const { return (scatter / weight).cwiseSqrt(); }

  // With the divisor n - 1, for the effective n.
  Vector unbiased_deviation() const { return deviation() / std::sqrt(1 - 1 / effective_count()); }

  // Kish's: the number of equal rows whose mean is as precise.
  double effective_count() const { return weight * (weight / squared_weight); }

 private:
  void add_row(Eigen::Map<const Vector> row, const Vector& origin, double w) {
    count += 1;
    weight += w;
    squared_weight += w * w;
    const double share = w / weight;
    for (Index j = 0; j < row.size(); ++j) {
      const double gap = row[j] - origin[j] - mean[j];
      mean[j] += share * gap;
      scatter[j] += (weight - w) * share * gap * gap;
    }
  }
};

// A numeric column's name in the data, or else `prefix` and its 0-based place among them.
inline std::string column_name(const Context& context, Index column, const char* prefix) {
  const std::string key = text("columns/", column);
  const bool named = context.job().is_text(key) && !context.job().text(key).empty();
  return named ? context.job().text(key) : text(prefix, column);
}

// An option that is one number for all columns, or a list with one for each.
inline Vector per_column(const Options& options, const std::string& name, Index width) {
  if (!options.is_list(name)) return Vector::Constant(width, options.number(name));
  if (options.length(name) != width) {
    throw bad_input("loss.", name, ": expected a number, or a list of ", width,
                    " with one for each input column, found a list of ", options.length(name));
  }
  return options.numbers(name);
}

// Throws if squares leave the range of doubles.
inline void check_spread(const Context& context, const ColumnSummary& summary) {
  if (!std::isnormal(summary.squared_weight)) {
    throw bad_input("data.weights: their squares are out of the range of doubles; rescale them");
  }
  for (Index j = 0; j < summary.scatter.size(); ++j) {
    const double size = std::abs(summary.mean[j]);
    const bool tiny = size > 0 && size < 1e-140 && summary.deviation()[j] < 1e-150;
    if (!tiny && std::isfinite(summary.scatter[j])) continue;
    throw bad_input("the variance of the column '", column_name(context, j, ""), "' ",
                    tiny ? "underflows" : "overflows", "; rescale it");
  }
}

}  // namespace mf
