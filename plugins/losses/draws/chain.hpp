// One shard's draws, and the Gaussian with their moments.
#pragma once

#include <string>
#include <vector>

#include "manifork/optimal_map.hpp"
#include "manifork/rows.hpp"

namespace draws {

using mf::Index;
using mf::Matrix;
using mf::Vector;

struct Chain {
  mf::Rows rows;
  mf::Gaussian law;

  Chain(const mf::Rows& given, bool full) : rows(given) {
    const Index size = rows.width();
    const auto count = static_cast<double>(rows.count());
    // About the first draw, so that a constant parameter has a variance of exactly 0.
    const Vector origin = rows.row(0);
    law.mean = origin + rows.sum(size, [&](const mf::Block& block, mf::VectorSpan sums) {
      sums += (block.values.rowwise() - origin.transpose()).colwise().sum() / count;
    });
    const Index columns = full ? size : 1;
    const Vector squares =
        rows.sum(size * columns, [&](const mf::Block& block, mf::VectorSpan sums) {
          const Matrix gaps = centred(block.values);
          sums += full ? mf::flatten(mf::transposed_times(gaps, gaps))
                       : Vector(gaps.colwise().squaredNorm());
        });
    law.matrix = mf::BatchView(squares.data(), size, columns) / std::max(count - 1, 1.0);
  }

  Matrix centred(const mf::MatrixView& draws) const {
    return draws.rowwise() - law.mean.transpose();
  }

  // So many of the draws, evenly spaced.
  Matrix thinned(Index count) const {
    Matrix draws(count, rows.width());
    for (Index t = 0; t < count; ++t) draws.row(t) = rows.row(t * rows.count() / count);
    return draws;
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

// Each row x becomes A x, where one column stands for a diagonal A.
inline Matrix map_rows(const Matrix& map, const Matrix& rows) {
  if (map.cols() > 1) return mf::times_transposed(rows, map);
  return rows * mf::flatten(map).asDiagonal();
}

// The linear map from N(0, from) to N(0, to) that moves points least.
inline Matrix optimal_map(const Matrix& from, const Matrix& to) {
  if (from.cols() == 1) return to.cwiseQuotient(from).cwiseSqrt();
  return mf::OptimalMaps(from).map_to(to);
}

}  // namespace draws
