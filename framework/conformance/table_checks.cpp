// The identities of a manifold's other optional tables.
#include "conformance/sampler.hpp"

namespace manifork::conformance {
namespace {

using mf::Batch;
using mf::Vector;

void transport(const Subject& subject) {
  require_table(subject, MF_TRANSPORT);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Vector y = space.point_near(x);
    const Vector u = space.direction(x);
    const Vector v = space.direction(x);
    const Vector moved = space.transport(x, y, u);
    space.expect_tangent("transport(x, y, u)", y, moved);
    expect("inner(transport(u), transport(v)) = inner(u, v)",
           difference(space.inner(y, moved, space.transport(x, y, v)), space.inner(x, u, v)));
    expect("transport(y, x, transport(x, y, u)) = u", difference(space.transport(y, x, moved), u));
    expect("transport(x, x, u) = u", difference(space.transport(x, x, u), u));
  });
}

// Also with the host's fallback, since regions rest on it and it rests on the plugin's metric.
void tangent_basis(const Subject& subject) {
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Batch basis = space.basis(x);
    expect("basis(x) is the same on every call",
           difference(space.basis(x).reshaped(), basis.reshaped()), 0);
    for (Index i = 0; i < basis.rows(); ++i) {
      const Vector axis = basis.row(i);
      space.expect_tangent("a vector of basis(x)", x, axis);
      for (Index j = 0; j <= i; ++j) {
        expect("basis(x) is orthonormal",
               difference(space.inner(x, axis, basis.row(j)), i == j ? 1 : 0));
      }
    }
  });
}

void inverse_retraction(const Subject& subject) {
  require_table(subject, MF_INVERSE_RETRACTION);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Vector v = space.step(x);
    expect("inverse_retract(x, retract(x, v)) = v",
           difference(space.inverse_retract(x, space.retract(x, v)), v));
  });
}

void layout(const Subject& subject) {
  require_table(subject, MF_LAYOUT);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    // A layout need not reach every point, as correlations do not, so start from one that it does.
    const Vector y = space.read(space.write(x));
    space.expect_point("read(write(x))", y);
    expect("read(write(y)) = y", space.apart(space.read(space.write(y)), y));
  });
}

void embedding(const Subject& subject) {
  require_table(subject, MF_EMBEDDING);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    const Vector image = space.embed(x);
    expect("nearest(embed(x)) = x", space.apart(space.nearest(image), x));

    constexpr double step = 1e-5;
    const Vector v = space.direction(x);
    const Vector velocity =
        (space.embed(space.retract(x, step * v)) - space.embed(space.retract(x, -step * v))) /
        (2 * step);
    const Vector direction = space.normal(image.size());
    const Vector gradient = space.pull_back(x, direction);
    space.expect_tangent("pull_back(x, a)", x, gradient);
    expect("inner(pull_back(x, a), v) = a . d embed(x)[v]",
           difference(space.inner(x, gradient, v), direction.dot(velocity)), 1e-6);
    expect("embed keeps lengths within a factor of 2: |log2 |d embed(x)[v]|| <= 1 for |v| = 1",
           std::abs(std::log2(velocity.norm())), 1 + 1e-6);
  });
}

void centroid(const Subject& subject) {
  require_table(subject, MF_CENTROID);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    Batch points(2, x.size());
    points << space.point_near(x).transpose(), x.transpose();
    const std::array weights{0.0, 3.0};
    Vector sum = Vector::Zero(space.centroid_size());
    space.add_to_centroid(mf::as_batch(points), weights.data(), sum.data());
    // Only a start, so it may be rough, and it may decline.
    mf::within_domain([&] { space.expect_point("centre(mean)", space.centroid(sum / 3)); });
    Vector alone = Vector::Zero(sum.size());
    space.add_to_centroid(mf::as_batch(mf::VectorView(x)), nullptr, alone.data());
    expect("a centroid's sum is linear in the weights", difference(sum, 3 * alone));
  });
}

struct Pass {
  Vector distances;
  Vector sum;
  mf_curvature curvature;
};

// The coefficient of point i is `first_coefficient` + i.
Pass fused_pass(const Sampler& space, const Vector& x, mf::BatchView points, mf::Distance kind,
                Index first_coefficient = 1) {
  Pass pass{Vector::Constant(points.rows(), mf::unknown), Vector::Zero(x.size()), {}};
  const auto weigh = [&](Index first, mf::VectorView distances, mf::VectorSpan coefficients) {
    for (Index i = 0; i < distances.size(); ++i) {
      pass.distances[first + i] = distances[i];
      coefficients[i] = static_cast<double>(first_coefficient + first + i);
    }
  };
  pass.curvature = space.add_logs(x, points, pass.sum.data(), weigh, kind);
  return pass;
}

std::vector<mf::Distance> fused_kinds(const Subject& subject) {
  std::vector<mf::Distance> kinds;
  if (subject.manifest().offers(MF_LOG_SUM)) kinds.push_back(mf::Distance::geodesic);
  if (subject.manifest().offers(MF_CHORD_SUM)) kinds.push_back(mf::Distance::chordal);
  return kinds;
}

void fused_sums(const Subject& subject) {
  if (fused_kinds(subject).empty()) require_table(subject, MF_LOG_SUM);
  require_table(subject, MF_GEODESIC);
  at_random_points(subject, [&](Sampler& space, const Vector& x) {
    const Vector y = space.point_near(x);
    const Vector v = space.direction(x);
    for (const mf::Distance kind : fused_kinds(subject)) {
      const std::string name = kind == mf::Distance::geodesic ? "log_sum: " : "chord_sum: ";
      const Pass here = fused_pass(space, x, mf::as_batch(mf::VectorView(y)), kind);
      if (kind == mf::Distance::geodesic) {
        expect(name + "its distance is distance(x, y)",
               difference(here.distances[0], space.distance(x, y)));
        expect(name + "its term is log(x, y)", difference(here.sum, space.log(x, y)));
      }
      constexpr double step = 1e-4;
      const auto energy = [&](double t) {
        return fused_pass(space, space.exp(x, t * v), mf::as_batch(mf::VectorView(y)), kind)
                   .distances.squaredNorm() /
               2;
      };
      const double ahead = energy(step);
      const double behind = energy(-step);
      expect(name + "its term is minus the gradient of d^2 / 2",
             difference(-space.inner(x, here.sum, v), (ahead - behind) / (2 * step)), 1e-6);
      if (std::isnan(here.curvature.least)) continue;
      expect(name + "its least curvature is at most the second derivative of d^2 / 2",
             here.curvature.least - (ahead + behind - 2 * energy(0)) / (step * step), 1e-5);
    }
  });
}

void space_form(const Subject& subject) {
  require_table(subject, MF_SPACE_FORM);
  require_table(subject, MF_GEODESIC);
  at_random_points(subject, [](Sampler& space, const Vector& x) {
    if (std::isnan(space.sectional_curvature())) return;
    const Vector y = space.point_near(x);
    const Vector v = space.direction(x);
    const double distance = space.distance(x, y);
    const double towards = std::pow(space.inner(x, v, space.log(x, y)) / distance, 2);
    const double step = 1e-3 * distance;
    const auto energy = [&](double t) {
      return std::pow(space.distance(space.exp(x, t * v), y), 2) / 2;
    };
    expect("the second derivative of d^2 / 2 is that of the stated sectional curvature",
           difference((energy(step) + energy(-step) - 2 * energy(0)) / (step * step),
                      towards + (1 - towards) *
                                    mf::curvature_across(space.sectional_curvature(), distance)),
           1e-5);
  });
}

// Throws unless apply(rows) is the results of the single rows, one after another.
void expect_rowwise(const std::string& name, const Batch& rows,
                    const std::function<Batch(mf::BatchView)>& apply) {
  const Batch all = apply(mf::as_batch(rows));
  for (Index i = 0; i < rows.rows(); ++i) {
    expect(fmt::format("{} of a batch = {} of each row, at row {}", name, name, i),
           difference(all.row(i).transpose(),
                      apply(mf::middle_rows(mf::as_batch(rows), i, 1)).transpose()));
  }
}

// Throws unless sum(first, count) over all rows is the total over single ones.
void expect_additive(const std::string& name, Index rows,
                     const std::function<Vector(Index, Index)>& sum) {
  Vector total = sum(0, 1);
  for (Index i = 1; i < rows; ++i) total += sum(i, 1);
  expect(name + " of a batch = the total over its rows", difference(sum(0, rows), total));
}

void batches(const Subject& subject) {
  const MadeManifold made(subject, subject.choice());
  Sampler space = made.sampler();
  const Vector x = space.point();
  const Vector y = space.point_near(x);
  constexpr Index count = 151;  // More than a tile of vector code, and not a multiple of one.
  const Batch points = space.points_near(x, count);
  const Vector weights = space.normal(count).cwiseAbs();
  const auto part = [&](Index first, Index rows) {
    return mf::middle_rows(mf::as_batch(points), first, rows);
  };
  Batch tangents(count, x.size());
  Batch written(count, space.row_shape().size());
  for (Index i = 0; i < count; ++i) {
    tangents.row(i) = space.direction(x);
    written.row(i) = space.write(points.row(i));
  }

  expect_rowwise("transport", tangents, [&](mf::BatchView rows) {
    Batch moved = rows;
    space.transport_all(x, y, {moved.data(), moved.rows(), moved.cols()});
    return moved;
  });
  expect_rowwise("read", written, [&](mf::BatchView rows) {
    Batch read(rows.rows(), x.size());
    space.read_all(rows, {read.data(), read.rows(), read.cols()});
    return read;
  });
  expect_additive("the centroid's sum", count, [&](Index first, Index rows) {
    Vector sum = Vector::Zero(space.centroid_size());
    space.add_to_centroid(part(first, rows), &weights[first], sum.data());
    return sum;
  });
  if (space.offers(MF_GEODESIC)) {
    expect_rowwise("log", points, [&](mf::BatchView rows) { return space.logs(x, rows); });
    expect_rowwise("distance", points,
                   [&](mf::BatchView rows) -> Batch { return space.distances(x, rows); });
  }
  if (space.offers(MF_EMBEDDING)) {
    expect_rowwise("embed", points, [&](mf::BatchView rows) { return space.embed_all(rows); });
    Vector sum = Vector::Zero(space.embedding_size());
    space.add_images(part(0, count), weights.data(), sum.data());
    expect("the embedding's add = sum_i w_i embed(y_i)",
           difference(sum, space.embed_all(part(0, count)).transpose().lazyProduct(weights)));
  }
  for (const mf::Distance kind : fused_kinds(subject)) {
    expect_rowwise("the fused distance", points, [&](mf::BatchView rows) -> Batch {
      return fused_pass(space, x, rows, kind).distances;
    });
    expect_additive("the fused sum", count, [&](Index first, Index rows) {
      return fused_pass(space, x, part(first, rows), kind, 1 + first).sum;
    });
  }
}

}  // namespace

std::vector<Check> table_checks() {
  return {{"manifold.transport", &transport},
          {"manifold.basis", &tangent_basis},
          {"manifold.inverse_retraction", &inverse_retraction},
          {"manifold.layout", &layout},
          {"manifold.embedding", &embedding},
          {"manifold.centroid", &centroid},
          {"manifold.fused_sums", &fused_sums},
          {"manifold.space_form", &space_form},
          {"manifold.batches", &batches}};
}

}  // namespace manifork::conformance
