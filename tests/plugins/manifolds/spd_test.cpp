#include "cases.hpp"

namespace test::spd {

constexpr std::array metrics{"affine", "log_euclidean", "bures"};

Json choice(const std::string& metric, const std::string& layout = "full") {
  return {{"name", "spd"}, {"metric", metric}, {"layout", layout}};
}

Json mean_job(const Json& space, const std::string& rows) {
  return Case::mean_of(space, write_text("p.csv", rows));
}

Vector mean(const Json& job) { return numbers(run(job)["estimate"]); }

// Q^T diag(values) Q
Vector with_spectrum(const Vector& axes, const Vector& values) {
  const mf::BatchView q(axes.data(), values.size(), values.size());
  const Batch matrix = q.transpose().lazyProduct(Batch(values.asDiagonal() * q));
  return mf::view(matrix.data(), matrix.size());
}

TEST(Spd, TwoMatricesMeetAtTheirMidpoint) {
  const Vector midpoint{
      {2.0485900789263356, 0.6401843996644798, 0.6401843996644798, 1.6644794391276476}};
  EXPECT_LT(gap(mean(mean_job("spd", "5,2,2,1\n1,-1,-1,10\n")), midpoint), 1e-10);
  const mf::Manifold space = manifold("spd", mf::Shape(4));
  const Vector x{{5, 2, 2, 1}};
  const Vector y{{1, -1, -1, 10}};
  EXPECT_NEAR(space.distance(x, y), 4.393228721058154, 4e-12);
  EXPECT_NEAR(space.distance(y, x), 4.393228721058154, 4e-12);
  EXPECT_NEAR(space.norm(x, space.log(x, y)), 4.393228721058154, 4e-12);
}

TEST(Spd, CommutingMatricesHaveClosedMeans) {
  const std::string rows = "1,0,16\n9,0,4\n";
  EXPECT_LT(gap(mean(mean_job(choice("affine", "upper"), rows)), Vector{{3, 0, 8}}), 1e-8);
  EXPECT_LT(gap(mean(mean_job(choice("log_euclidean", "upper"), rows)), Vector{{3, 0, 8}}), 1e-8);
  EXPECT_LT(gap(mean(mean_job(choice("bures", "upper"), rows)), Vector{{4, 0, 9}}), 1e-8);
}

TEST(Spd, BuresDistanceOfTwoByTwoMatricesHasAClosedForm) {
  // tr X + tr Y - 2 sqrt(tr XY + 2 sqrt(det XY))
  EXPECT_NEAR(manifold(choice("bures"), mf::Shape(4))
                  .distance(Vector{{5, 2, 2, 1}}, Vector{{1, -1, -1, 10}}),
              std::sqrt(17 - 2 * std::sqrt(17)), 1e-14);
}

TEST(Spd, MeansScaleWithTheirUnits) {
  const Batch rows = generated(json(R"({"name": "spd_normal", "dim": 4, "rows": 40, "sd": 0.5})"));
  for (const char* metric : metrics) {
    for (const char* distance : {"intrinsic", "extrinsic"}) {
      Json job = Case::mean_of(choice(metric), write_npy("p.npy", rows));
      job["loss"] = {{"name", "frechet"}, {"distance", distance}};
      const Vector plain = mean(job);
      for (const double unit : {1e-26, 1e26}) {
        write_npy("p.npy", unit * rows);
        EXPECT_LT(gap(mean(job) / unit, plain), 1e-8) << metric << distance << unit;
      }
    }
  }
}

TEST(Spd, ExtrinsicMeanIsTheArithmeticOneFromAnyStart) {
  const Json job = with(mean_job("spd", "5e-26,2e-26,2e-26,1e-26\n1e-26,-1e-26,-1e-26,9e-26\n"),
                        R"({"loss": {"name": "frechet", "distance": "extrinsic"},
                            "start": [1e-26, 0, 0, 1e-26]})");
  EXPECT_LT(gap(1e26 * mean(job), Vector{{3, 0.5, 0.5, 5}}), 1e-8);
}

TEST(Spd, ChannelsInUnlikeUnitsAreNotSingular) {
  const Vector found = mean(mean_job("spd", "1e-26,1e-14,1e-14,1\n4e-26,4e-14,4e-14,4\n"));
  EXPECT_LT(gap(found.cwiseQuotient(Vector{{2e-26, 2e-14, 2e-14, 2}}), Vector::Ones(4)), 1e-9);
}

// Rounding alone changes an eigenvalue of 1e-12 by a part in 1e4.
TEST(Spd, IllConditionedPairsKeepTheirDistance) {
  for (const char* metric : {"affine", "log_euclidean"}) {
    const mf::Manifold space = manifold(choice(metric), mf::Shape(9));
    EXPECT_NEAR(space.distance(Vector{{1e-12, 0, 0, 0, 1, 0, 0, 0, 1}},
                               Vector{{1, 0, 0, 0, 0.5 + 0x1p-41, 0.5 - 0x1p-41, 0, 0.5 - 0x1p-41,
                                       0.5 + 0x1p-41}}),
                std::hypot(std::log(1e-12), std::log(0x1p-40)), 1e-4);
  }
}

TEST(Spd, SingularMatrixIsRefusedUntilShrunk) {
  const std::string rows = "1,0,0,0,1,0,0,0,1\n2,-1,-1,-1,2,-1,-1,-1,2\n";
  EXPECT_THAT(refusal(mean_job("spd", rows)),
              AllOf(HasSubstr("p.csv"), HasSubstr("line 2"), HasSubstr("eigenvalue is 0 "),
                    HasSubstr("shrinkage")));
  // The second has the eigenvalues 0, 3, 3, and then 1, 2.5, 2.5.
  const Vector shrunk = mean(mean_job({{"name", "spd"}, {"shrinkage", 0.5}}, rows));
  EXPECT_NEAR(shrunk[0] + shrunk[4] + shrunk[8], 1 + 2 * std::sqrt(2.5), 1e-9);
}

TEST(Spd, AverageReferencedCovariancesAreRefusedWhateverTheRounding) {
  const mf::Manifold space = manifold("spd", mf::Shape(12, 12));
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Batch signal = 1e-13 * normal_rows(40, 12, seed);
    signal.colwise() -= Vector(signal.rowwise().mean());
    const Batch covariance = signal.transpose().lazyProduct(signal);
    EXPECT_THAT(refusal([&] { space.read(mf::view(covariance.data(), 144)); }),
                HasSubstr("shrinkage"));
  }
}

TEST(Spd, OtherBadRowsAreRefusedWithTheReason) {
  EXPECT_THAT(refusal(mean_job("spd", "1,0,0,1\n1,2,2,1\n")), HasSubstr("eigenvalue is -1"));
  EXPECT_THAT(refusal(mean_job("spd", "1e-26,2e-27,3e-27,1e-26\n")), HasSubstr("symmetric"));
  EXPECT_THAT(refusal(mean_job("spd", "1e-200,2e-201,3e-201,1e-200\n")), HasSubstr("symmetric"));
  EXPECT_THAT(refusal(mean_job("spd", "1,0,1\n")), HasSubstr("layout"));
  EXPECT_THAT(refusal(mean_job(choice("affine", "upper"), "1,0,0,1\n")), HasSubstr("triangular"));
}

TEST(Spd, CorrelationsOfTwoVariablesAverageAsFisherDoes) {
  const Vector found = mean(mean_job(choice("affine", "correlation"), "0.9\n-0.2\n"));
  EXPECT_NEAR(found[0], std::tanh((std::atanh(0.9) + std::atanh(-0.2)) / 2), 1e-9);
}

// A narrow spectrum takes its log by quadrature, and a wide one by eigenvectors.
TEST(Spd, SmallMatricesInLanesMatchKnownSpectraOfEveryWidthAndSize) {
  for (const Index n : {3, 4, 5, 8, 11}) {
    const mf::Manifold space = manifold("spd", mf::Shape(n, n));
    const mf::Manifold turns = manifold("rotations", mf::Shape(n, n));
    const Batch identity = Batch::Identity(n, n);
    for (const double width : {1e-3, 0.3, 1.0, 2.0, 3.0, 4.0}) {
      Batch points(16, n * n);
      Batch logs(16, n * n);
      for (Index i = 0; i < points.rows(); ++i) {
        const double offset = i == 3 ? -300 : i == 4 ? 300 : 0;
        const Vector values = width * (2 * mf::Random(i).uniform(n).array() - 1) + offset;
        points.row(i) = with_spectrum(turns.random_point(i), values.array().exp());
        logs.row(i) = with_spectrum(turns.random_point(i), values);
      }
      const Batch found = space.logs(mf::view(identity.data(), n * n), mf::as_batch(points));
      for (Index i = 0; i < points.rows(); ++i) {
        EXPECT_LT(gap(found.row(i), logs.row(i)),
                  4e-15 * (std::exp(2 * width) + logs.row(i).norm()))
            << n << " " << width << " " << i;
      }
    }
  }
}

TEST(Spd, LargeMatricesInLanesMatchKnownSpectra) {
  constexpr Index n = 33;
  const mf::Manifold space = manifold("spd", mf::Shape(n, n));
  const mf::Manifold turns = manifold("rotations", mf::Shape(n, n));
  const Batch identity = Batch::Identity(n, n);
  Batch points(19, n * n);
  Batch logs(19, n * n);
  for (Index i = 0; i < points.rows(); ++i) {
    // Repeated eigenvalues, and matrices that are already diagonal, split the iteration.
    const Vector values = mf::Random(i).normal(n).array().round();
    const Vector turn = i % 3 == 0 ? mf::view(identity.data(), n * n) : turns.random_point(i);
    points.row(i) = with_spectrum(turn, values.array().exp());
    logs.row(i) = with_spectrum(turn, values);
  }
  const Batch found = space.logs(mf::view(identity.data(), n * n), mf::as_batch(points));
  EXPECT_LT(gap(mf::view(found.data(), found.size()), mf::view(logs.data(), logs.size())), 1e-12);
}

}  // namespace test::spd
