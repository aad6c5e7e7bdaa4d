#include "conformance/sampler.hpp"

#include "plugins/cpu_level.hpp"
#include "support/threads.hpp"

namespace manifork::conformance {

mf::Vector Sampler::point() { return random_point(derive_seed(seed_, ++points_drawn_)); }

mf::Vector Sampler::direction(mf::VectorView at) {
  const mf::Vector tangent = project_tangent(at, normal(size()));
  const double squared = inner(at, tangent, tangent);
  if (!(squared > 0)) throw run_error("inner(x, v, v) > 0: it is {:.2g}", squared);
  return tangent / std::sqrt(squared);
}

double Sampler::reach(mf::VectorView at, mf::VectorView unit) const {
  double length = std::min(0.5, injectivity_radius() / 4);
  while (!mf::within_domain([&] { retract(at, 3 * length * unit); })) {
    length /= 2;
    if (length < 1e-9) throw run_error("retract refuses even a step of length {:.2g}", length);
  }
  return length;
}

mf::Vector Sampler::step(mf::VectorView at) {
  const mf::Vector unit = direction(at);
  return (0.5 + 0.5 * random_.uniform(1)[0]) * reach(at, unit) * unit;
}

mf::Batch Sampler::points_near(mf::VectorView at, Index count) {
  mf::Batch points(count, size());
  for (Index i = 0; i < count; ++i) points.row(i) = point_near(at);
  return points;
}

double Sampler::apart(mf::VectorView x, mf::VectorView y) const {
  return offers(MF_GEODESIC) ? distance(x, y) : difference(x, y);
}

void Sampler::expect_point(const std::string& source, mf::VectorView x) const {
  if (!x.allFinite()) throw run_error("{} is not finite", source);
  try {
    check(mf::as_batch(x));
  } catch (const mf::Error& error) {
    throw run_error("check refuses {}: {}", source, error.what());
  }
  expect(fmt::format("project(y) = y for y = {}", source), difference(project(x), x));
}

void Sampler::expect_tangent(const std::string& source, mf::VectorView at, mf::VectorView v) const {
  expect(fmt::format("project_tangent(v) = v for v = {}", source),
         difference(project_tangent(at, v), v));
}

MadeManifold::MadeManifold(const Subject& subject, const Json& choice)
    : loader_(subject.registry(), cpu_level(), subject.seed()) {
  subject.setting_up([&] {
    const Choice chosen = subject.registry().choose("manifold", choice, "manifold");
    const Json rows = subject.settings().contains("row")
                          ? Json::array({subject.settings()["row"]})
                          : parse_json("[[3], [4], [2], [1], [6], [3, 3], [5, 2]]");
    std::exception_ptr first_refusal;
    for (const Json& row : rows) {
      try {
        instance_ = std::make_unique<ManifoldInstance>(
            loader_, chosen, report_,
            row.size() == 1 ? mf::Shape(row[0].get<Index>()) : mf::Shape(row[0], row[1]));
        return;
      } catch (const mf::Error& error) {
        if (error.status() != MF_BAD_INPUT) throw;
        if (!first_refusal) first_refusal = std::current_exception();
      }
    }
    std::rethrow_exception(first_refusal);
  });
}

void require_table(const Subject& subject, const char* table) {
  if (!subject.manifest().offers(table)) throw Skipped(fmt::format("it offers no {}", table));
}

void at_random_points(const Subject& subject,
                      const std::function<void(Sampler&, const mf::Vector&)>& check) {
  const MadeManifold made(subject, subject.choice());
  Sampler space = made.sampler();
  for (int trial = 0; trial < 12; ++trial) check(space, space.point());
}

}  // namespace manifork::conformance
