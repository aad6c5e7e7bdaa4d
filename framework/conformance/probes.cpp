#include "conformance/probes.hpp"

#include <numbers>

#include "manifork/export/manifold.hpp"
#include "manifork/export/sandwich.hpp"
#include "manifork/export/statistics.hpp"

namespace manifork::conformance {
namespace {

using mf::Vector;
using mf::VectorView;

class ProbeManifold {
 public:
  ProbeManifold(const mf::Context& /*context*/, const mf::Shape& row) : size_(row.size()) {}

  mf::ManifoldInfo info() const { return {size_, size_ - 1, std::numbers::pi}; }
  static Vector project(VectorView ambient) { return ambient.normalized(); }
  static Vector project_tangent(VectorView x, VectorView v) { return v - x.dot(v) * x; }

  static Vector exp(VectorView x, VectorView v) {
    return project(std::cos(v.norm()) * x + std::sin(v.norm()) * v.normalized());
  }

  static Vector log(VectorView x, VectorView y) {
    const Vector across = project_tangent(x, y - x);
    return std::atan2(across.norm(), x.dot(y)) * across.normalized();
  }

  mf::Index embedding_size() const { return size_; }
  static Vector embed(VectorView x) { return x; }
  static Vector nearest(VectorView image) { return project(image); }
  static Vector pull_back(VectorView x, VectorView v) { return project_tangent(x, v); }

 private:
  mf::Index size_;
};

class ProbeLoss {
 public:
  struct Shard {
    mf::Index index;
    mf::Batch rows;
    Vector weights;
    Vector total;  // sum_i w_i y_i
  };

  ProbeLoss(const mf::Context& context, const mf::Shape& row)
      : space_(context.job_manifold(row)), failing_shard_(context.integer("failing_shard")) {}

  const mf::Manifold& space() const { return space_; }

  static Shard prepare(const mf::Rows& rows) {
    Vector scratch;
    const mf::Block all = rows.block(0, rows.count(), scratch);
    const Vector weights = all.weight_vector();
    return {rows.shard(), all.values, weights, all.values.transpose().lazyProduct(weights)};
  }

  mf::Evaluation evaluate(const Shard& shard, VectorView x) const {
    fail_if_told(shard);
    return {shard.weights.dot((shard.rows.rowwise() - x.transpose()).rowwise().squaredNorm()) / 2,
            -space_.project_tangent(x, shard.total), shard.weights.sum()};
  }

  // Not the minimiser, so that a strategy has work to do.
  Vector start(VectorView /*summary*/) const { return Vector::Ones(space_.size()).normalized(); }

  static double likelihood_scale() { return 1; }

  mf::Sandwich sandwich(const Shard& shard, const mf::Frame& frame, mf::Index /*all_rows*/) const {
    fail_if_told(shard);
    const mf::Matrix terms = shard.weights.asDiagonal() * frame.coordinates(shard.rows);
    return {frame.point.dot(shard.total) * mf::Matrix::Identity(terms.cols(), terms.cols()),
            mf::transposed_times(terms, terms), shard.weights.squaredNorm()};
  }

  mf::Index statistics_size() const { return space_.size(); }
  static Vector conclude(VectorView totals) { return totals.normalized(); }

  void add_statistics(const Shard& shard, mf::VectorSpan statistics) const {
    fail_if_told(shard);
    statistics += shard.total;
  }

 private:
  // Once only, or the host's own last evaluation would report what the strategy had swallowed.
  void fail_if_told(const Shard& shard) const {
    if (shard.index == failing_shard_ && !failed_.exchange(true)) throw mf::failure(probe_failure);
  }

  mf::Manifold space_;
  mf::Index failing_shard_;
  mutable std::atomic<bool> failed_ = false;
};

Manifest built_in(const mf_plugin& plugin, std::string_view keys) {
  Json document = {{"name", plugin.name},
                   {"version", plugin.version},
                   {"abi", plugin.abi_version},
                   {"description", "A partner in conformance checks."},
                   {"libraries", Json::object()}};
  document.update(parse_json(keys));
  Manifest manifest(document, {});
  manifest.built_in = &plugin;
  return manifest;
}

}  // namespace

void add_probes(Registry& registry) {
  static const mf::Tables manifold_tables = mf::manifold<ProbeManifold>();
  static const mf::Tables loss_tables{mf::loss<ProbeLoss>(), mf::sandwich<ProbeLoss>(),
                                      mf::statistics<ProbeLoss>()};
  static const mf_plugin manifold = manifold_tables.describe(probe_manifold, "1");
  static const mf_plugin loss = loss_tables.describe(probe_loss, "1");
  registry.put_first(
      built_in(manifold, R"({"kind": "manifold", "offers": ["geodesic/1", "embedding/1"]})"));
  registry.put_first(built_in(loss, R"({"kind": "loss",
      "offers": ["start/1", "sandwich/1", "statistics/1"],
      "options": {"failing_shard": {"type": "integer", "default": -1}}})"));
}

}  // namespace manifork::conformance
