// A loss's derivatives against its values, and its sums against the ways in which rows are cut.
#include "conformance/rehearsal.hpp"
#include "manifork/sandwich.hpp"

namespace manifork::conformance {
namespace {

using mf::Evaluation;
using mf::Vector;

// The pooled loss about a point near its start, where nothing vanishes by symmetry.
struct Neighbourhood {
  Neighbourhood(const Subject& subject, const Sample& sample)
      : rehearsal(subject, sample), space(rehearsal.loss().space(), subject.seed()) {
    x = space.point_near(rehearsal.problem().pooled_start());
    here = at(x);
    if (!here.finite()) {
      throw run_error(
          "the loss is not finite near its start; if it must be tuned first, fix the tuned options "
          "in the manifest's \"checks\"");
    }
    noise = 8 * mf::epsilon * std::abs(here.value) + here.value_noise;
    for (Vector& step : steps) step = space.step(x);
  }

  Evaluation at(const Vector& point) const { return rehearsal.problem().evaluate_pooled(point); }

  Rehearsal rehearsal;
  Sampler space;
  Vector x;
  Evaluation here;
  double noise;
  std::array<Vector, 3> steps;
};

Sample sample_with_gradient(const Subject& subject, Index shards = 1) {
  require_table(subject, "gradient");
  Sample sample = sample_for(subject);
  sample.job["shards"] = shards;
  return sample;
}

void gradient(const Subject& subject) {
  const Neighbourhood near(subject, sample_with_gradient(subject));
  const Evaluation& here = near.here;
  expect("the gradient is tangent",
         difference(near.space.project_tangent(near.x, here.gradient), here.gradient),
         identity_tolerance + 100 * here.value_noise);
  expect_order("f(retract(x, t v)) = f(x) + t inner(gradient, v) + O(t^2)", 2, 1, near.noise,
               [&](double t) {
                 double total = 0;
                 for (const Vector& v : near.steps) {
                   total += std::abs(near.at(near.space.retract(near.x, t * v)).value - here.value -
                                     t * near.space.inner(near.x, here.gradient, v));
                 }
                 return total;
               });
}

// f(exp(x, t v)) + f(exp(x, -t v)) - 2 f(x), which is t^2 Hess f[v, v] + O(t^4).
double second_difference(const Neighbourhood& near, const Vector& v, double t) {
  if (!near.space.offers(MF_GEODESIC)) throw Skipped("its manifold has no geodesics");
  return near.at(near.space.exp(near.x, t * v)).value +
         near.at(near.space.exp(near.x, -t * v)).value - 2 * near.here.value;
}

void hessian(const Subject& subject) {
  require_table(subject, MF_SANDWICH);
  const Neighbourhood near(subject, sample_with_gradient(subject));
  const ShardedLoss& loss = near.rehearsal.loss();
  const mf::Frame frame = mf::Frame::at(near.space, near.x);
  // With so many rows, a loss that smooths a kink does not.
  const mf::Matrix sum = mf::Sandwich::of_shard(loss.find(MF_SANDWICH), loss.shard(0).data.get(),
                                                frame, Index{1} << 60)
                             .hessian;
  const auto bend = [&](const Vector& v) {
    const Vector a = frame.dual.lazyProduct(v);
    return a.dot(sum.lazyProduct(a)) / loss.shard(0).weight;
  };
  // A Hessian from differences of gradients is as good as a region needs.
  constexpr double allowed = 1e-5;
  expect_order("f(exp(x, t v)) + f(exp(x, -t v)) = 2 f(x) + t^2 H[v, v] + O(t^3)", 3, 1, near.noise,
               [&](double t) {
                 double total = 0;
                 double size = 0;
                 for (const Vector& v : near.steps) {
                   total += std::abs(second_difference(near, v, t) - t * t * bend(v));
                   size += t * t * std::abs(bend(v));
                 }
                 return total <= allowed * size ? 0 : total;
               });
}

// Solvers trust this bound when they declare convergence.
void curvature(const Subject& subject) {
  Neighbourhood near(subject, sample_with_gradient(subject));
  const double least = near.here.least_curvature;
  if (std::isnan(least)) throw Skipped("it gives no least curvature");
  constexpr double t = 1e-3;
  for (int trial = 0; trial < 12; ++trial) {
    const double bend = second_difference(near, near.space.direction(near.x), t) / (t * t);
    expect("least_curvature <= H[v, v] for |v| = 1", least - bend,
           1e-4 * std::abs(bend) + 100 * near.noise / (t * t));
  }
}

void expect_same_loss(const std::string& identity, const Subject& subject, const Sample& first,
                      const Sample& second) {
  const Neighbourhood near(subject, first);
  const Evaluation other = Rehearsal(subject, second).problem().evaluate_pooled(near.x);
  const double tolerance = identity_tolerance + 100 * near.here.value_noise;
  expect(identity + " (value)", difference(other.value, near.here.value), tolerance);
  expect(identity + " (gradient)", difference(other.gradient, near.here.gradient), tolerance);
}

void additivity(const Subject& subject) {
  expect_same_loss("the loss of 7 shards = that of all rows in one", subject,
                   sample_with_gradient(subject), sample_with_gradient(subject, 7));
}

void weights(const Subject& subject) {
  if (subject.manifest().document["data"]["weights"] == false) throw Skipped("it takes no weights");
  Sample weighted = sample_with_gradient(subject);
  Sample repeated = weighted;
  std::vector<Index> copies;
  weighted.weights.resize(weighted.rows.rows());
  for (Index i = 0; i < weighted.rows.rows(); ++i) {
    weighted.weights[i] = static_cast<double>(i % 3);
    copies.insert(copies.end(), i % 3, i);
  }
  repeated.rows = weighted.rows(copies, Eigen::all);
  repeated.weights.setOnes(repeated.rows.rows());
  expect_same_loss("a row of weight k = k copies of it", subject, repeated, weighted);
}

void whole_job(const Subject& subject) {
  const Result result = Rehearsal(subject, sample_for(subject)).run();
  if (!result.finished()) {
    throw run_error("its default strategy ends as {}: {}", result.document.value("status", ""),
                    result.document.value("message", ""));
  }
  if (!result.estimate.allFinite()) throw run_error("the estimate is not finite");
}

}  // namespace

std::vector<Check> loss_checks() {
  return {{"loss.gradient", &gradient},   {"loss.hessian", &hessian},
          {"loss.curvature", &curvature}, {"loss.additivity", &additivity},
          {"loss.weights", &weights},     {"loss.job", &whole_job}};
}

}  // namespace manifork::conformance
