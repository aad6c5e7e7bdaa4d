// A batch goes through vector lanes, and a single row through plain code. They must agree.
#include <numbers>

#include "cases.hpp"

namespace test::lanes {

std::vector<Case> lane_cases() {
  std::vector<Case> cases = all_cases();
  std::erase_if(cases, [](const Case& one) { return one.label == "euclidean"; });
  const auto add = [&](Json choice, std::string_view size, Index rows, Index columns) {
    const std::string label = mf::text(choice["name"].get<std::string>(), "_", rows, "x", columns,
                                       "_", choice.value("metric", ""));
    cases.push_back(make_case(label, choice.dump(), size, {rows, columns}));
  };
  for (const auto& [rows, rank] : {std::pair{4, 1}, {3, 2}, {3, 3}, {13, 3}, {6, 4}, {17, 5}}) {
    const std::string size = Json{{"dim", rows}}.dump();
    if (rank < rows) add({{"name", "grassmann"}, {"rank", rank}}, size, rows, rank);
    for (const char* metric : {"canonical", "embedded"}) {
      add({{"name", "stiefel"}, {"rank", rank}, {"metric", metric}}, size, rows, rank);
    }
  }
  add({{"name", "grassmann"}, {"rank", 2}}, R"({"dim": 601})", 601, 2);
  add({{"name", "rotations"}}, R"({"dim": 9})", 9, 9);
  for (const Index n : {1, 2, 7, 9}) add({{"name", "spd"}}, Json{{"dim", n}}.dump(), n, n);
  add({{"name", "kendall"}, {"dim", 3}}, R"({"landmarks": 4})", 4, 3);
  cases.push_back(make_case("line", R"({"name": "hyperbolic"})", R"({"dim": 1})", mf::Shape(1)));
  cases.push_back(
      make_case("ball_19", R"({"name": "hyperbolic"})", R"({"dim": 19})", mf::Shape(19)));
  return cases;
}

class Lanes : public testing::TestWithParam<Case> {
 protected:
  // At all distances from x, in no order: x itself, next to it, and as far as the cut locus.
  Batch scattered(Index count) const {
    const double reach = std::min(space.injectivity_radius(), 3.0);
    const std::array shares{0.1, 0.0, 1e-12, 0.5, 1e-7, 0.9, 0.01, 0.3, 0.99, 1e-3, 0.7};
    Batch points(count, space.size());
    for (Index i = 0; i < count; ++i) {
      Vector v = space.project_tangent(x, mf::Random(i).normal(space.size()));
      // Some along one axis, where matrices lose their rank and eigenvalues repeat.
      if (i % 4 == 1) v = basis.row(i % basis.rows());
      v *= (i < count / 2 ? shares[i % shares.size()] : 0.2) * reach / space.norm(x, v);
      while (!mf::within_domain([&] { points.row(i) = v.isZero(0) ? x : space.exp(x, v); })) v /= 2;
    }
    return points;
  }

  struct Pass {
    Vector distances;
    Vector sum;
    mf_curvature curvature;
  };

  Pass pass(mf::BatchView rows, const double* weights, mf::Distance kind) const {
    Pass found{Vector(rows.rows()), Vector::Zero(space.size()), {}};
    const auto weigh = [&](Index first, mf::VectorView distances, mf::VectorSpan coefficients) {
      found.distances.segment(first, distances.size()) = distances;
      coefficients = mf::view(weights + first, distances.size());
    };
    found.curvature = space.add_logs(x, rows, found.sum.data(), weigh, kind);
    return found;
  }

  mf::Manifold space = GetParam().space();
  Vector x = GetParam().points(1, 0.3).row(0);
  Batch basis = space.size() < 100
                    ? space.basis(x)
                    : Batch(space.project_tangent(x, Vector::Unit(x.size(), 1)).transpose());
};

TEST_P(Lanes, LogsAreThoseOfSingleRows) {
  const Batch points = scattered(101);
  const Batch logs = space.logs(x, mf::as_batch(points));
  const Vector distances = space.distances(x, mf::as_batch(points));
  for (Index i = 0; i < points.rows(); ++i) {
    const double distance = space.distance(x, points.row(i));
    // Near the cut locus a log is ill-conditioned.
    const double tolerance =
        4e-15 * std::max(1.0, x.cwiseAbs().maxCoeff()) +
        (distance < 0.4 * space.injectivity_radius() ? 1e-13 : 1e-11) * distance;
    EXPECT_NEAR(distances[i], distance, tolerance) << i;
    EXPECT_LT(gap(logs.row(i), space.log(x, points.row(i))), tolerance) << i;
  }
}

TEST_P(Lanes, LogsOfUniformPointsArriveAndAreNoLongerThanThoseOfSingleRows) {
  if (GetParam().label.starts_with("stiefel_3x3")) return;  // Half of them have no path to x.
  Batch points(160, space.size());
  for (Index i = 0; i < points.rows(); ++i) points.row(i) = space.random_point(i);
  const Batch logs = space.logs(x, mf::as_batch(points));
  for (Index i = 0; i < points.rows(); ++i) {
    EXPECT_LT(space.norm(x, logs.row(i)), space.distance(x, points.row(i)) + 1e-11) << i;
    EXPECT_LT(space.distance(space.exp(x, logs.row(i)), points.row(i)), 1e-11) << i;
  }
}

TEST_P(Lanes, WeightedSumsOfRaggedBatchesAreThoseOfSingleRows) {
  const Batch points = scattered(147);
  const Vector weights = Vector::LinSpaced(points.rows(), 0, 2);
  for (const mf::Distance kind : {mf::Distance::geodesic, mf::Distance::chordal}) {
    if (kind == mf::Distance::chordal && !space.offers(MF_CHORD_SUM)) continue;
    Vector sum = Vector::Zero(space.size());
    Vector distances(points.rows());
    for (Index i = 0; i < points.rows(); ++i) {
      const Pass alone = pass(mf::middle_rows(mf::as_batch(points), i, 1), &weights[i], kind);
      sum += alone.sum;
      distances[i] = alone.distances[0];
      if (i % 15 != 1 && i != 31) continue;
      const Pass all = pass(mf::middle_rows(mf::as_batch(points), 0, i + 1), weights.data(), kind);
      EXPECT_LT(gap(all.sum, sum), 1e-11 * (1 + sum.norm())) << i;
      EXPECT_LT(gap(all.distances, distances.head(i + 1)), 1e-11) << i;
    }
  }
}

TEST_P(Lanes, CentroidSumsAreThoseOfSingleRows) {
  const Batch points = scattered(53);
  const Vector weights = Vector::LinSpaced(points.rows(), 0, 2);
  Vector all = Vector::Zero(space.centroid_size());
  Vector each = all;
  space.add_to_centroid(mf::as_batch(points), weights.data(), all.data());
  for (Index i = 0; i < points.rows(); ++i) {
    space.add_to_centroid(mf::middle_rows(mf::as_batch(points), i, 1), &weights[i], each.data());
  }
  EXPECT_LT(gap(all, each), 1e-12 * each.norm());
}

TEST_P(Lanes, RoundedRowsAreReadAsSingleOnesAre) {
  if (GetParam().label.starts_with("spd") || GetParam().label == "product") return;
  for (const double rounding : {0.0, 1e-12, 1e-7, 1e-4, 2e-3}) {
    Batch rows = GetParam().rows(37, 0.5);
    rows.array() *= 1 + rounding * normal_rows(rows.rows(), rows.cols(), 1).array();
    Batch points(rows.rows(), space.size());
    space.read_all(mf::as_batch(rows), {points.data(), points.rows(), points.cols()});
    for (Index i = 0; i < rows.rows(); ++i) {
      const Vector alone = space.read(rows.row(i));
      EXPECT_LT(gap(points.row(i), alone), 1e-14 * alone.norm()) << rounding << " " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, Lanes, testing::ValuesIn(lane_cases()), label_of);

TEST(LaneChecks, TheFirstBadRowIsNamed) {
  for (const Case& one : lane_cases()) {
    const std::string name = one.choice.is_object() ? one.choice["name"] : "";
    if (name.empty() || name == "product") continue;
    Batch rows = one.rows(40, 0.3);
    rows.row(21).setConstant(name == "hyperbolic" ? 2 : 0);
    rows.row(23) = rows.row(21);
    Batch points(rows.rows(), one.space().size());
    try {
      one.space().read_all(mf::as_batch(rows), {points.data(), points.rows(), points.cols()});
      ADD_FAILURE() << one.label;
    } catch (const mf::Error& error) {
      EXPECT_EQ(error.row(), 21) << one.label;
    }
  }
}

TEST(LaneChecks, AReflectionIsFoundAmongRotations) {
  for (const Index n : {2, 3, 4, 7}) {
    const mf::Manifold space = manifold("rotations", mf::Shape(n, n));
    Batch rows(20, n * n);
    for (Index i = 0; i < rows.rows(); ++i) rows.row(i) = space.random_point(i);
    Batch points = rows;
    for (Index i = 0; i < rows.rows(); ++i) {
      rows.row(i).head(n) *= -1;
      EXPECT_THAT(refusal([&] {
                    space.read_all(mf::as_batch(rows), {points.data(), 20, n * n});
                  }),
                  HasSubstr("reflection"));
      rows.row(i).head(n) *= -1;
    }
  }
}

TEST(LaneChecks, AnyBasesOfSubspacesAreReadAsSingleOnesAre) {
  for (const Index rank : {1, 3, 4}) {
    const mf::Manifold space = manifold("grassmann", mf::Shape(9, rank));
    Batch rows = normal_rows(50, 9 * rank, 3);
    rows.row(4) *= 1e-200;
    rows.row(5) *= 1e200;
    for (Index i = 0; rank > 1 && i < 9; ++i) {
      rows(20, i * rank) = rows(20, i * rank + 1) + 1e-6 * rows(20, i * rank);
      rows(40, i * rank) *= 1e9;
    }
    Batch points = rows;
    space.read_all(mf::as_batch(rows), {points.data(), points.rows(), points.cols()});
    for (Index i = 0; i < rows.rows(); ++i) {
      EXPECT_LT(gap(points.row(i), space.read(rows.row(i))), 1e-13) << rank << " " << i;
    }
  }
}

// Exact frames are used where they lie, until one turns out to need moving.
TEST(LaneChecks, OneRoundedRowAmongManyExactOnesIsMoved) {
  const Case frames = make_case("", R"({"name": "stiefel", "rank": 2})", R"({"dim": 50})", {50, 2});
  Batch rows = frames.rows(1000, 0.3);
  const Json exact = run(frames.job(rows));
  rows.row(900) *= 1.01;
  const Json rounded = run(frames.job(rows));
  EXPECT_LT(gap(numbers(rounded["estimate"]), numbers(exact["estimate"])), 1e-14);
  EXPECT_NEAR(rounded["loss"], exact["loss"], 1e-15);
  rows.row(900) *= 1.1;
  EXPECT_THAT(refusal(frames.job(rows)), AllOf(HasSubstr("90"), HasSubstr("orthonormal")));
}

}  // namespace test::lanes
