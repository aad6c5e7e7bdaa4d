// Subspaces, shapes and quaternions have many rows for one point. No answer may depend on which.
#include "cases.hpp"

namespace test::representatives {

class Representatives : public testing::TestWithParam<Case> {
 protected:
  // A matrix that leaves the point alone when it multiplies the row's matrix from the right.
  Batch change(uint64_t seed) const {
    const Index n = GetParam().row.rank == 2 ? GetParam().row.extents[1] : 1;
    if (n == 1) return Batch::Constant(1, 1, seed % 2 == 0 ? -1 : 1);
    const Vector turn =
        manifold(GetParam().choice["name"] == "kendall" ? "rotations" : "stiefel", mf::Shape(n, n))
            .random_point(seed);
    return mf::BatchView(turn.data(), n, n);
  }

  static Vector changed(const Vector& row, const Batch& by) {
    const Batch product =
        mf::BatchView(row.data(), row.size() / by.rows(), by.rows()).lazyProduct(by);
    return mf::view(product.data(), product.size());
  }
};

TEST_P(Representatives, GiveTheSameEstimate) {
  const Batch rows = GetParam().rows(30, 0.3);
  Batch others = rows;
  for (Index i = 0; i < rows.rows(); ++i) others.row(i) = changed(rows.row(i), change(i));
  for (const char* distance : {"intrinsic", "extrinsic"}) {
    const auto mean = [&](const Batch& data) {
      Json job = GetParam().job(data);
      job["loss"] = {{"name", "frechet"}, {"distance", distance}};
      return numbers(run(job)["estimate"]);
    };
    EXPECT_LT(gap(mean(rows), mean(others)), 1e-12) << distance;
  }
}

TEST_P(Representatives, CarryTheirTangentsWithThem) {
  const mf::Manifold space = GetParam().space();
  if (GetParam().row.rank == 1) return;  // q and -q are read as one matrix.
  const Batch points = GetParam().points(3, 0.3);
  const Vector x = points.row(0);
  const Vector y = points.row(1);
  const Vector v = space.log(x, points.row(2));
  const Vector other_x = changed(x, change(2));
  const Vector other_y = changed(y, change(4));
  EXPECT_LT(space.distance(x, other_x), 2e-15);
  EXPECT_LT(gap(space.log(other_x, other_y), changed(space.log(x, y), change(2))), 1e-14);
  EXPECT_LT(gap(space.transport(other_x, other_y, changed(v, change(2))),
                changed(space.transport(x, y, v), change(4))),
            1e-14);
}

std::vector<Case> quotients() {
  std::vector<Case> cases = all_cases();
  std::erase_if(cases, [](const Case& one) {
    return !one.label.starts_with("grassmann") && !one.label.starts_with("kendall") &&
           one.label.find("xyz") == std::string::npos;
  });
  return cases;
}

INSTANTIATE_TEST_SUITE_P(All, Representatives, testing::ValuesIn(quotients()), label_of);

}  // namespace test::representatives
