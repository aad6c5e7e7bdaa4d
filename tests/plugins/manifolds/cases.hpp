// Every manifold in each of its metrics and layouts, for the tests that all must pass.
#pragma once

#include "support/support.hpp"

namespace test {

struct Case {
  std::string label;
  Json choice;
  Json generator;
  mf::Shape row;
  bool parallel = true;  // Whether transport takes a geodesic's velocity along with it.

  mf::Manifold space() const { return manifold(choice, row); }

  Json source(Index rows, double sd) const {
    Json options = generator;
    options["rows"] = rows;
    if (options["name"] == "von_mises_fisher") {
      options["kappa"] = 1 / (sd * sd);
    } else {
      options["sd"] = sd;
    }
    return options;
  }

  // Rows at a distance of about `spread` from a centre.
  Batch rows(Index count, double spread) const {
    return generated(source(count, spread / std::sqrt(space().dimension())));
  }

  Batch points(Index count, double spread) const {
    const Batch given = rows(count, spread);
    Batch read(count, space().size());
    space().read_all(mf::as_batch(given), {read.data(), count, read.cols()});
    return read;
  }

  Json job(const Batch& data) const {
    std::vector<Index> extents{data.rows(), row.extents[0]};
    if (row.rank == 2) extents.push_back(row.extents[1]);
    return mean_of(choice, write_npy("p.npy", data, extents));
  }

  static Json mean_of(const Json& choice, const std::string& file) {
    return {{"manifold", choice}, {"loss", "frechet"}, {"data", {{"path", file}}}};
  }
};

// The generator takes the manifold's options, and those of its size.
inline Case make_case(const std::string& label, std::string_view choice, std::string_view size,
                      const mf::Shape& row, bool parallel = true) {
  Json generator = with(json(choice), size);
  generator["name"] = generator["name"].get<std::string>() + "_normal";
  return {label, json(choice), generator, row, parallel};
}

inline std::vector<Case> all_cases() {
  using mf::Shape;
  return {
      {"euclidean", "euclidean", json(R"({"name": "projected_normal", "dim": 4})"), Shape(4)},
      {"sphere", "sphere", json(R"({"name": "von_mises_fisher", "dim": 4})"), Shape(4)},
      make_case("grassmann", R"({"name": "grassmann", "rank": 2})", R"({"dim": 5})", {5, 2}),
      make_case("grassmann_wide", R"({"name": "grassmann", "rank": 3})", R"({"dim": 4})", {4, 3}),
      make_case("grassmann_tall", R"({"name": "grassmann", "rank": 1})", R"({"dim": 14})", {14, 1}),
      make_case("spd", R"({"name": "spd"})", R"({"dim": 3})", {3, 3}),
      make_case("spd_upper", R"({"name": "spd", "layout": "upper"})", R"({"dim": 5})", Shape(15)),
      make_case("spd_log_euclidean", R"({"name": "spd", "metric": "log_euclidean"})",
                R"({"dim": 3})", {3, 3}),
      make_case("spd_bures", R"({"name": "spd", "metric": "bures"})",
                R"({"dim": 2, "mean": [9, 2, 2, 5]})", {2, 2}, false),
      make_case("rotations_2", R"({"name": "rotations"})", R"({"dim": 2})", {2, 2}),
      make_case("rotations_3", R"({"name": "rotations"})", R"({"dim": 3})", {3, 3}),
      make_case("rotations_4", R"({"name": "rotations"})", R"({"dim": 4})", {4, 4}),
      make_case("rotations_5", R"({"name": "rotations"})", R"({"dim": 5})", {5, 5}),
      make_case("wxyz", R"({"name": "rotations", "layout": "wxyz"})", "{}", Shape(4)),
      make_case("xyzw", R"({"name": "rotations", "layout": "xyzw"})", "{}", Shape(4)),
      make_case("ball", R"({"name": "hyperbolic"})", R"({"dim": 3})", Shape(3)),
      make_case("hyperboloid", R"({"name": "hyperbolic", "layout": "hyperboloid"})", "{}",
                Shape(3)),
      make_case("kendall_2", R"({"name": "kendall", "dim": 2})", R"({"landmarks": 5})", {5, 2}),
      make_case("kendall_3", R"({"name": "kendall", "dim": 3})", R"({"landmarks": 7})", {7, 3}),
      make_case("stiefel", R"({"name": "stiefel", "rank": 2})", R"({"dim": 5})", {5, 2}, false),
      make_case("stiefel_embedded", R"({"name": "stiefel", "rank": 3, "metric": "embedded"})",
                R"({"dim": 5})", {5, 3}, false),
      make_case("product", R"({"name": "product", "factors": [
                  {"name": "euclidean", "columns": 2}, {"name": "rotations", "layout": "xyzw"},
                  {"name": "hyperbolic", "columns": 2}, {"name": "spd", "columns": 4}]})",
                R"({"dim": 12})", Shape(12))};
}

inline std::string label_of(const testing::TestParamInfo<Case>& info) { return info.param.label; }

inline std::ostream& operator<<(std::ostream& out, const Case& one) { return out << one.label; }

}  // namespace test
