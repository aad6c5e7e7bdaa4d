// The identities of a manifold's core table and of its geodesics.
#include "conformance/sampler.hpp"

namespace manifork::conformance {
namespace {

using mf::Vector;

void projection(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    space.expect_point("random_point(seed)", x);
    expect("random_point(seed) depends on the seed alone",
           difference(space.random_point(7), space.random_point(7)), 0);
    const Vector beside = x + 1e-4 * space.normal(x.size());
    space.expect_point("project(a)", space.project(beside));

    const Vector a = space.normal(x.size());
    const Vector b = space.normal(x.size());
    const Vector tangent = space.project_tangent(x, a);
    space.expect_tangent("project_tangent(a)", x, tangent);
    expect(
        "project_tangent(2 a + b) = 2 project_tangent(a) + project_tangent(b)",
        difference(space.project_tangent(x, 2 * a + b), 2 * tangent + space.project_tangent(x, b)));

    double rank = 0;  // Of a projector, its trace.
    for (Index i = 0; i < x.size(); ++i) {
      rank += space.project_tangent(x, Vector::Unit(x.size(), i))[i];
    }
    expect(fmt::format("the rank of project_tangent, {:.3g}, is the dimension, {}", rank,
                       space.dimension()),
           difference(rank, static_cast<double>(space.dimension())));
  });
}

void metric(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Vector u = space.direction(x);
    const Vector v = space.direction(x);
    const Vector w = space.direction(x);
    expect("inner(u, v) = inner(v, u)", difference(space.inner(x, u, v), space.inner(x, v, u)));
    expect(
        "inner(2 u + w, v) = 2 inner(u, v) + inner(w, v)",
        difference(space.inner(x, 2 * u + w, v), 2 * space.inner(x, u, v) + space.inner(x, w, v)));
    const Vector euclidean = space.normal(x.size());
    const Vector gradient = space.riemannian_gradient(x, euclidean);
    space.expect_tangent("riemannian_gradient(e)", x, gradient);
    expect("inner(riemannian_gradient(e), v) = e . v",
           difference(space.inner(x, gradient, v), euclidean.dot(v)));
  });
}

template <class Move>
void expect_first_order(const std::string& name, Sampler& space, const Vector& x, Move move) {
  // Several directions, since along one the term in t^2 may happen to cancel the next.
  const std::array steps{space.step(x), space.step(x), space.step(x)};
  space.expect_point(name + "(x, v)", move(steps[0]));
  expect_order(name + "(x, t v) = x + t v + O(t^2)", 2, 1, 8 * mf::epsilon, [&](double t) {
    double total = 0;
    for (const Vector& v : steps) total += difference(move(t * v), x + t * v);
    return total;
  });
}

void retraction(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    expect_first_order("retract", space, x, [&](const Vector& v) { return space.retract(x, v); });
  });
}

void exp_log(const Subject& subject) {
  require_table(subject, MF_GEODESIC);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    expect_first_order("exp", space, x, [&](const Vector& v) { return space.exp(x, v); });
    const Vector v = space.step(x);
    const Vector y = space.exp(x, v);
    expect("log(x, exp(x, v)) = v", difference(space.log(x, y), v));
    // A retraction and its inverse would pass all else, but their curves are not shortest.
    expect("distance(exp(x, v / 3), exp(x, v)) = 2 |v| / 3",
           difference(space.distance(space.exp(x, v / 3), y), 2 * space.norm(x, v) / 3));

    const Vector far = space.point();
    const Vector way = space.log(x, far);
    space.expect_tangent("log(x, y)", x, way);
    expect("exp(x, log(x, y)) = y", space.distance(space.exp(x, way), far));
  });
}

void distance_axioms(const Subject& subject) {
  require_table(subject, MF_GEODESIC);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    expect("distance(x, x) = 0", std::abs(space.distance(x, x)));
    const Vector far = space.point();
    expect("distance(x, y) = |log(x, y)|",
           difference(space.distance(x, far), space.norm(x, space.log(x, far))));
    const Vector y = space.point_near(x);
    const Vector z = space.point_near(x);
    expect("distance(x, y) = distance(y, x)",
           difference(space.distance(x, y), space.distance(y, x)));
    expect("distance(y, z) <= distance(y, x) + distance(x, z)",
           space.distance(y, z) - space.distance(y, x) - space.distance(x, z));
  });
}

// A formula such as acos(x . y) loses half of the digits, and one such as v / |v| fails at 0.
void small_steps(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    constexpr double tolerance = 1e-12;
    const Vector unit = space.direction(x);
    for (const double length : {0.0, 1e-300, 1e-160, 1e-11, 1e-8}) {
      const Vector v = length * unit;
      const std::string where = fmt::format(" for |v| = {}", length);
      expect("retract(x, v) = x + v" + where, difference(space.retract(x, v), x + v), tolerance);
      if (!space.offers(MF_GEODESIC)) continue;
      const Vector y = space.exp(x, v);
      expect("exp(x, v) = x + v" + where, difference(y, x + v), tolerance);
      expect("log(x, exp(x, v)) = v" + where, difference(x + space.log(x, y), x + v), tolerance);
      expect("distance(x, exp(x, v)) = |v|" + where, difference(space.distance(x, y), length),
             tolerance);
    }
  });
}

// A line search tries such steps. It can back off from a refusal, but not from a wrong point.
void large_steps(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Vector unit = space.direction(x);
    for (const double length : {4.0, 30.0, 1e3, 1e8}) {
      const std::string arguments = fmt::format("(x, v) with |v| = {}", length);
      mf::within_domain(
          [&] { space.expect_point("retract" + arguments, space.retract(x, length * unit)); });
      if (!space.offers(MF_GEODESIC)) continue;
      mf::within_domain(
          [&] { space.expect_point("exp" + arguments, space.exp(x, length * unit)); });
    }
  });
}

// Geodesics round a triangle come back to the same point. Where a point has many representatives,
// as a subspace has bases, they generally come back to another of them.
void representatives(const Subject& subject) {
  require_table(subject, MF_GEODESIC);
  bool found = false;
  at_random_points(subject, [&](Sampler& space, const Vector& x) {
    Vector other = x;
    for (const Vector& corner : {space.point(), space.point(), x}) {
      other = space.exp(other, space.log(other, corner));
    }
    if (difference(other, x) < 1e-6) return;
    found = true;
    const std::string where = " for x' another representative of x";
    const Vector y = space.point_near(x);
    expect("distance(x', y) = distance(x, y)" + where,
           difference(space.distance(other, y), space.distance(x, y)));
    expect("log(y, x') = log(y, x)" + where, difference(space.log(y, other), space.log(y, x)));
    expect("exp(x', log(x', y)) = y" + where,
           space.distance(space.exp(other, space.log(other, y)), y));
    if (space.offers(MF_EMBEDDING)) {
      expect("embed(x') = embed(x)" + where, difference(space.embed(other), space.embed(x)));
    }
  });
  if (!found) throw Skipped("no point was seen to have two representatives");
}

}  // namespace

std::vector<Check> geometry_checks() {
  return {{"manifold.projection", &projection},    {"manifold.metric", &metric},
          {"manifold.retraction", &retraction},    {"manifold.exp_log", &exp_log},
          {"manifold.distance", &distance_axioms}, {"manifold.small_steps", &small_steps},
          {"manifold.large_steps", &large_steps},  {"manifold.representatives", &representatives}};
}

}  // namespace manifork::conformance
