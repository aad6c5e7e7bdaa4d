// One shard's draws, and the Gaussian with their moments.
#pragma once

#include <string>
#include <vector>

#include "manifork/column_summary.hpp"
#include "manifork/optimal_map.hpp"
#include "manifork/outer_products.hpp"

namespace draws {

using mf::Index;
using mf::Matrix;
using mf::Vector;

struct Chain {
  mf::Rows rows;
  mf::Gaussian law;

  Chain(const mf::Rows& given, bool full) : rows(given) {
    const auto count = static_cast<double>(rows.count());
    const double divisor = std::max(count - 1, 1.0);
    if (full) {
      auto [mean, covariance] = mf::mean_and_covariance(rows);
      law = {std::move(mean), count / divisor * covariance};
    } else {
      const mf::ColumnSummary summary(rows);
      law = {summary.mean, summary.scatter / divisor};
    }
  }

  // Fills `out` with A (x - centre) for evenly spaced draws x. One column stands for a diagonal A.
  void map_draws(const Matrix& map, const Vector& centre, mf::BatchSpan out) const {
    const auto fill = [&](Index first, Index last, const mf::VectorSpan& /*none*/) {
      Matrix gaps(last - first, rows.width());
      Vector scratch;
      for (Index t = first; t < last; ++t) {
        const mf::Block draw = rows.block(t * rows.count() / out.rows(), 1, scratch);
        gaps.row(t - first) = draw.values.row(0) - centre.transpose();
      }
      auto part = out.middleRows(first, last - first);
      if (map.cols() > 1) {
        part.noalias() = gaps * map.transpose();
      } else {
        part = gaps * mf::flatten(map).asDiagonal();
      }
    };
    mf::parallel_sum(out.rows(), 256, 0, fill);
  }

  // Why the draws do not determine a Gaussian; empty if they do.
  std::string defect(const std::vector<std::string>& names) const {
    const Index size = rows.width();
    if (rows.count() <= law.matrix.cols()) {
      return mf::text("expected more than ", law.matrix.cols(), " draws, found ", rows.count(),
                      law.diagonal() ? "" : R"(; "covariance": "diagonal" needs only 2)");
    }
    if (!law.matrix.allFinite()) return "the squares of the draws overflow";
    const Vector variances = law.variances();
    for (Index k = 0; k < size; ++k) {
      if (!(variances[k] > 0)) {
        return mf::text("the parameter ", names[k], " is constant; leave it out of data.columns");
      }
    }
    if (law.diagonal()) return "";
    // A pivot is the variance that the parameters before leave unexplained. The ridge makes sure
    // of a factor; samplers print about six digits, so a relation holds to 1e-11 or so.
    Matrix ridged = law.matrix;
    ridged.diagonal() *= 1 + 1e-11;
    const std::optional<Matrix> lower = mf::cholesky(ridged);
    for (Index k = 0; k < size; ++k) {
      if (lower && std::pow((*lower)(k, k), 2) > 1e-9 * variances[k]) continue;
      return mf::text(lower ? "the parameter " + names[k] : "a parameter",
                      " is a linear function of others; leave it out of data.columns, or set ",
                      R"("covariance": "diagonal")");
    }
    return "";
  }
};

// A B, where one column stands for a diagonal.
inline Matrix compose(const Matrix& a, const Matrix& b) {
  return a.cols() > 1 ? mf::times(a, b) : Matrix(a.cwiseProduct(b));
}

// The linear map from N(0, from) to N(0, to) that moves points least.
inline Matrix optimal_map(const Matrix& from, const Matrix& to) {
  if (from.cols() == 1) return to.cwiseQuotient(from).cwiseSqrt();
  return mf::OptimalMaps(from).map_to(to);
}

}  // namespace draws
