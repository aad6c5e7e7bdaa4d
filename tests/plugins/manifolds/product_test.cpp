#include "cases.hpp"

namespace test::product {

Json choice(std::string_view factors) { return {{"name", "product"}, {"factors", json(factors)}}; }

std::string refused(std::string_view factors, Index columns) {
  return refusal([&] { manifold(choice(factors), mf::Shape(columns)); });
}

TEST(Product, MeanIsThatOfEachFactor) {
  const Json result = run(Case::mean_of(
      choice(
          R"(["euclidean", {"name": "sphere", "layout": "latlon"}, {"name": "spd", "columns": 1}])"),
      write_text("p.csv", "1,0,170,1\n3,0,-150,4\n")));
  EXPECT_LT(gap(numbers(result["estimate"]), Vector{{2, 0, -170, 2}}), 1e-8);
  EXPECT_NEAR(result["loss"], 1 + std::pow(std::acos(-1) / 9, 2) + std::pow(std::log(2), 2), 1e-12);
}

TEST(Product, FactorMayBeAProduct) {
  const mf::Manifold space = manifold(
      choice(R"([{"name": "product", "factors": ["euclidean", {"name": "sphere", "columns": 2}],
                  "columns": 3}, "euclidean"])"),
      mf::Shape(4));
  EXPECT_NEAR(space.distance(Vector{{0, 1, 0, 0}}, Vector{{3, 1, 0, 4}}), 5, 1e-15);
}

TEST(Product, MeanIsUniqueOnlyIfItIsInEveryFactor) {
  const auto radius = [](std::string_view factors) {
    return manifold(choice(factors), mf::Shape(4)).injectivity_radius();
  };
  EXPECT_EQ(radius(R"(["euclidean", {"name": "hyperbolic", "columns": 2}])"), mf::infinity);
  EXPECT_EQ(radius(R"(["euclidean", {"name": "sphere", "columns": 2}])"), std::acos(-1));
}

TEST(Product, ColumnsMustHaveOneReading) {
  EXPECT_THAT(refused(R"(["euclidean", "rotations"])", 12), HasSubstr("3 + 9 or 8 + 4"));
  EXPECT_THAT(refused(R"(["rotations", "spd"])", 7), HasSubstr("cannot share out 7"));
  EXPECT_THAT(refused(R"([{"name": "sphere", "columns": 3}])", 4), HasSubstr("take 3 columns"));
  EXPECT_THAT(refused(R"([{"name": "sphere", "columns": 1.5}])", 4), HasSubstr("found 1.5"));
  EXPECT_THAT(refused(R"(["euclidean", "spere"])", 4),
              AllOf(HasSubstr("factor 2"), HasSubstr("sphere")));
}

TEST(Product, FirstBadRowIsNamedWithItsFactor) {
  const Json job = Case::mean_of(choice(R"([{"name": "sphere", "columns": 2}, "hyperbolic"])"),
                                 write_text("p.csv", "1,0,0\n1,0,2\n5,0,0\n"));
  EXPECT_THAT(refusal(job), AllOf(HasSubstr("line 2"), HasSubstr("factor 2"), HasSubstr("ball")));
  // These two compute on the rows as they stand.
  const Json unconverted = Case::mean_of(choice(R"([{"name": "sphere", "columns": 2}, "spd"])"),
                                         write_text("p.csv", "1,0,1\n1,0,-2\n5,0,1\n"));
  EXPECT_THAT(refusal(unconverted), AllOf(HasSubstr("line 2"), HasSubstr("factor 2")));
}

}  // namespace test::product
