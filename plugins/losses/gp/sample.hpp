// Rows and predictions, in the model's units and in the user's.
#pragma once

#include <vector>

#include "linear_algebra.hpp"
#include "manifork/column_summary.hpp"

namespace gp {

// Rows in the model's units. Row i has the noise variance noise / weights[i].
struct Sample {
  Batch inputs;
  Vector targets;
  Vector weights;  // Positive.

  Index count() const { return targets.size(); }

  Sample part(Index first, Index rows) const {
    return {inputs.middleRows(first, rows), targets.segment(first, rows),
            weights.segment(first, rows)};
  }
};

// Of the function, without the noise.
struct Prediction {
  Vector mean;
  Vector variance;

  explicit Prediction(Index count) : mean(count), variance(count) {}
  Prediction(Vector means, Vector variances)
      : mean(std::move(means)), variance(std::move(variances)) {}
};

// A value in the model's units is (value - centre) / scale. The target comes last.
struct Units {
  Vector centre;
  Vector scale;

  // The kernels see only differences, so inputs are always centred: a timestamp keeps its digits.
  static Units of(const mf::ColumnSummary& summary, bool standardize) {
    Units units{summary.mean, Vector::Ones(summary.mean.size())};
    if (!standardize) units.centre[units.inputs()] = 0;
    for (Index j = 0; standardize && j < units.scale.size(); ++j) {
      if (summary.scatter[j] > 0) units.scale[j] = summary.deviation()[j];
    }
    return units;
  }

  Index inputs() const { return centre.size() - 1; }
  double target_centre() const { return centre[inputs()]; }
  double target_scale() const { return scale[inputs()]; }

  // The rows may have a target or not.
  Batch inputs_of(mf::BatchView rows) const {
    Batch result(rows.rows(), inputs());
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index j = 0; j < inputs(); ++j) result(i, j) = (rows(i, j) - centre[j]) / scale[j];
    }
    return result;
  }

  // Those of the rows [first, last) that have weight, and for which keep(row) holds.
  template <class Keep>
  Sample sample(const mf::Rows& rows, Index first, Index last, Keep keep) const {
    std::vector<Index> kept;
    for (Index i = first; i < last; ++i) {
      if ((rows.weights() == nullptr || rows.weights()[i] > 0) && keep(i)) kept.push_back(i);
    }
    const Index count = std::ssize(kept);
    Batch values(count, rows.width());
    Sample result{{}, Vector(count), Vector(count)};
    Vector scratch;
    for (Index i = 0; i < count; ++i) {
      const mf::Block row = rows.block(kept[i], 1, scratch);
      values.row(i) = row.values;
      result.targets[i] = (values(i, inputs()) - target_centre()) / target_scale();
      result.weights[i] = row.weights != nullptr ? *row.weights : 1;
    }
    result.inputs = inputs_of(mf::as_batch(values));
    return result;
  }

  Sample sample(const mf::Rows& rows, Index first, Index last) const {
    return sample(rows, first, last, [](Index /*row*/) { return true; });
  }

  Sample sample(const mf::Rows& rows) const { return sample(rows, 0, rows.count()); }
};

// A number in [0, 1) that looks random and depends on the words alone.
class Hash {
 public:
  explicit Hash(uint64_t seed) { add(seed); }

  Hash& add(uint64_t word) {
    state_ += word + 1;
    for (int round = 0; round < 3; ++round) state_ = (state_ ^ (state_ >> 31U)) * golden;
    return *this;
  }

  double uniform() const { return static_cast<double>(state_ >> 11U) * 0x1p-53; }

 private:
  static constexpr uint64_t golden = 0x9e3779b97f4a7c15U;

  uint64_t state_ = 0;
};

struct Shard {
  mf::Rows rows;
  Sample fitted = {};  // The rows that the hyperparameters are fitted to.
};

}  // namespace gp
