// The two losses, as what they ask of one user's least squares.
//
// With item rows z_i = (v_i, 1), a user's u = (w, c) and targets y_i = rating - mean - b_i:
//   ridge       1/2 sum (z_i . u - y_i)^2 + a/2 |w|^2 + beta/2 c^2, and the same penalty on (v, b)
//   unobserved  1/2 sum (v_i . w - y_i)^2 + lambda^2/2 (|w|^2 - sum (v_i . w)^2)
// where a = lambda (1 + ratings / 120). The second is equation (3) of the paper for orthonormal V,
// with its missing square, and never touches an unrated item. Its biases are fitted beforehand.
#pragma once

#include <algorithm>

#include "manifork/context.hpp"

namespace completion {

using mf::Index;

// As if each bias had this many more ratings of zero.
inline constexpr double bias_prior = 5;

struct Settings {
  explicit Settings(const mf::Context& context)
      : unobserved(context.text("penalty") == "unobserved"),
        biases(context.flag("biases")),
        rank(context.job().integer("manifold/rank")),
        lambda(context.has("lambda") ? context.number("lambda") : mf::unknown) {
    if (!context.has("range")) return;
    low = context.number("range/0");
    high = context.number("range/1");
    if (!(low < high)) {
      throw mf::bad_input("loss.range: expected low < high, found ", low, " and ", high);
    }
  }

  // Whether biases are solved for along with the factors, as their last coordinate.
  bool joint_biases() const { return biases && !unobserved; }
  Index width() const { return rank + (joint_biases() ? 1 : 0); }

  double gram_scale() const { return unobserved ? 1 - lambda * lambda : 1; }
  double ridge_slope() const { return unobserved ? 0 : lambda / 120; }
  double ridge(double ratings) const {
    return unobserved ? lambda * lambda : lambda + ridge_slope() * ratings;
  }

  // It fades with lambda, so that lambda = 0 leaves no penalty at all.
  double bias_ridge() const { return bias_prior * std::min(1.0, lambda / spread); }

  double clip(double prediction) const { return std::clamp(prediction, low, high); }

  bool unobserved;
  bool biases;
  Index rank;
  double lambda;
  double low = -mf::infinity;
  double high = mf::infinity;
  double mean = 0;    // Of the ratings; 0 without biases.
  double spread = 1;  // Their root mean square about that.
};

}  // namespace completion
