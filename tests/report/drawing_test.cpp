// Figures as data, and their scales.
#include <cmath>

#include "report/scale.hpp"
#include "report/svg.hpp"
#include "support/support.hpp"

namespace test::drawing {

using manifork::Mark;
using manifork::Series;
using manifork::thinned;

std::string tick_labels(bool log, double low, double high) {
  manifork::Scale scale(log);
  scale.include(low);
  scale.include(high);
  scale.pad();
  std::string labels;
  for (const manifork::Tick& tick : scale.ticks({}, 7)) labels += tick.label + " ";
  return labels;
}

TEST(Scale, TicksAreRoundAndDistinct) {
  EXPECT_EQ(tick_labels(false, -0.5, 0.5), "-0.4 -0.2 0 0.2 0.4 ");
  EXPECT_EQ(tick_labels(false, 1, 3), "1 2 3 ");
  EXPECT_EQ(tick_labels(false, 1000.001, 1000.003),
            "1000.001 1000.0015 1000.002 1000.0025 1000.003 ");
  EXPECT_EQ(tick_labels(true, 1e-12, 1), "1e-12 1e-10 1e-8 1e-6 0.0001 0.01 1 ");
  EXPECT_EQ(tick_labels(true, 1, 20), "1 2 5 10 20 ");
}

TEST(Thinning, ALineKeepsItsPeaksAndABandItsWidth) {
  Series line{Mark::line, ""};
  for (int i = 0; i < 100'000; ++i) line.add(i, i == 33'333 ? 7 : i == 77'777 ? -5 : 0);
  const Series thin = thinned(line);
  EXPECT_LE(thin.x.size(), 600);
  EXPECT_TRUE(std::ranges::is_sorted(thin.x));
  EXPECT_EQ(thin.x[std::ranges::max_element(thin.y) - thin.y.begin()], 33'333);
  EXPECT_EQ(std::ranges::min(thin.y), -5);

  const Series band = thinned({Mark::band, "", line.x, std::vector(line.x.size(), -9.0), line.y});
  EXPECT_EQ(std::ranges::max(band.z), 7);
  EXPECT_EQ(band.z.size(), band.x.size());
}

TEST(Drawing, AMalformedSeriesIsNamedAndLeftOut) {
  const auto figures = manifork::figures_from_json(json(R"({"a": {"series": [
    {"kind": "line", "name": "sound", "x": [1, 2], "y": [3, null]},
    {"kind": "band", "name": "short", "x": [1, 2], "y": [3, 4], "z": [5]},
    {"kind": "pie", "name": "strange"}, 4]}, "b": 3})"));
  ASSERT_EQ(figures.size(), 1);
  EXPECT_EQ(figures[0].series.size(), 1);
  EXPECT_THAT(figures[0].caption, AllOf(HasSubstr("'short'"), HasSubstr("'strange'")));
}

TEST(Drawing, NoValueGivesACoordinateThatIsNotANumber) {
  const std::vector<std::vector<double>> lists{
      {}, {0}, {5, 5}, {mf::unknown, 1, mf::infinity}, {-1e308, 1e308}, {1e-320, 2e-320}, {-1, 0}};
  for (int kind = 0; kind <= static_cast<int>(Mark::ring); ++kind) {
    for (const std::vector<double>& values : lists) {
      for (const bool log : {false, true}) {
        Series series{static_cast<Mark>(kind), "", values, values, values};
        if (series.mark == Mark::cells) series.z.resize(values.size() * values.size(), 1);
        const std::string svg = manifork::draw_figure({"", "", {""}, {"", log}, {series}});
        EXPECT_THAT(svg, testing::Not(testing::ContainsRegex("nan|inf"))) << kind;
      }
    }
  }
}

}  // namespace test::drawing
