// The embedded metric's log between far frames, where `Shooting` fails: the generator's angles may
// pass pi. This is slow but starts from a shortest path of its own.
#pragma once

#include <vector>

#include "geodesics.hpp"

namespace stiefel {

// Pulls the canonical geodesic taut as a chain of frames, and returns the chain's first velocity.
inline std::optional<Matrix> taut_velocity(const Matrix& x, const Matrix& canonical_log) {
  constexpr int links = 12;
  constexpr double over_relaxation = 1.6;
  std::vector<Matrix> chain;
  for (int k = 0; k <= links; ++k) chain.push_back(exp(0.5, x, canonical_log * k / links));
  double movement = 1;
  for (int sweep = 0; sweep < 1000 && movement > 1e-4; ++sweep) {
    movement = 0;
    for (int k = 1; k < links; ++k) {
      const Matrix pull = mf::polar_factor(chain[k - 1] + chain[k + 1]) - chain[k];
      chain[k] = mf::polar_factor(chain[k] + over_relaxation * pull);
      movement += pull.norm();
    }
  }
  std::optional<Matrix> first_link = Shooting(1, chain[1]).solve(100);
  if (first_link) *first_link *= links;
  return first_link;
}

// (A; B) from the coordinates (X Q)^T Y, by Levenberg and Marquardt's method on the end point.
inline std::optional<Matrix> far_log(const Matrix& target, const Matrix& canonical_log) {
  constexpr double nudge = 1e-7;
  const Index r = target.cols();
  const Matrix x = Matrix::Identity(target.rows(), r);
  const auto tangent = [&](Matrix v) {
    v.topRows(r) = mf::skew_part(v.topRows(r));
    return v;
  };
  const auto miss_of = [&](const Matrix& v) { return mf::flatten(target - exp(1, x, v)); };

  const std::optional<Matrix> start = taut_velocity(x, canonical_log);
  if (!start) return std::nullopt;
  Matrix v = *start;
  mf::Vector miss = miss_of(v);
  double caution = 0.1;
  for (int step = 0; step < 200; ++step) {
    if (miss.norm() <= 128 * mf::epsilon * static_cast<double>(r)) return v;
    Matrix slopes(v.size(), v.size());
    for (Index k = 0; k < v.size(); ++k) {
      Matrix moved = v;
      moved(k / r, k % r) += nudge;
      slopes.row(k) = (miss - miss_of(tangent(moved))) / nudge;
    }
    Matrix normal = mf::times_transposed(slopes, slopes);
    normal.diagonal().array() += caution * miss.norm() + 1e-10;
    const auto lower = mf::cholesky(normal);
    if (!lower) break;
    const Matrix inverse = mf::invert_lower(*lower);
    const Matrix descent = mf::times(slopes, mf::BatchView(miss.data(), miss.size(), 1));
    const Matrix change = mf::transposed_times(inverse, mf::times(inverse, descent));
    const Matrix trial = tangent(v + mf::BatchView(change.data(), v.rows(), r));
    const mf::Vector trial_miss = miss_of(trial);
    const bool nearer = trial_miss.norm() < miss.norm();
    caution *= nearer ? 0.5 : 8;
    if (!nearer) continue;
    v = trial;
    miss = trial_miss;
  }
  return std::nullopt;
}

}  // namespace stiefel
