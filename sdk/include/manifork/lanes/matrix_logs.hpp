// The logs of rotations and of positive definite matrices, with no eigenvectors.
//
// If M has the eigenvalues exp(i t), its log is (M - M^-1) / 2 times t / sin t, as a function of
// H = (2 I - M - M^-1) / 4 = sin(t / 2)^2:
//
//   t / sin t = the integral over z in [0, 1] of 1 / (1 - (1 - z^2) H).
//
// Gauss's rule of m nodes takes m inverses, and errs by about 4 |tan(t / 4)|^(4 m).
#pragma once

#include <mutex>
#include <numbers>
#include <optional>

#include "manifork/lanes/inverses.hpp"

namespace mf::lanes {

namespace detail {

struct Node {
  double place;
  double weight;
};

// Enough for angles up to 2.7.
inline constexpr Index most_nodes = 48;
inline constexpr double greatest_squared_tangent = 25;

// The positive half of Gauss and Legendre's rule of 2 m nodes on [-1, 1].
inline std::vector<Node> find_gauss_rule(Index m) {
  const auto order = static_cast<double>(2 * m);
  std::vector<Node> nodes;
  for (Index k = 0; k < m; ++k) {
    long double z = std::cos(std::numbers::pi * (static_cast<double>(k) + 0.75) / (order + 0.5));
    long double slope = 0;
    for (int step = 0; step < 5; ++step) {
      long double before = 1;
      long double legendre = z;
      for (Index degree = 2; degree <= 2 * m; ++degree) {
        const auto d = static_cast<long double>(degree);
        before = std::exchange(legendre, ((2 * d - 1) * z * legendre - (d - 1) * before) / d);
      }
      slope = order * (before - z * legendre) / (1 - z * z);
      z -= legendre / slope;
    }
    nodes.push_back(
        {static_cast<double>(z), static_cast<double>(2 / ((1 - z * z) * slope * slope))});
  }
  return nodes;
}

[[gnu::noinline]] inline const std::vector<Node>& gauss_rule(Index m) {
  static std::array<std::once_flag, most_nodes> found;
  static std::array<std::vector<Node>, most_nodes> rules;
  std::call_once(found[m - 1], [m] { rules[m - 1] = find_gauss_rule(m); });
  return rules[m - 1];
}

// From a bound on tan(t / 2)^2 for real t, or on -H for imaginary t.
inline Index nodes_needed(double bound, double accuracy) {
  const double ratio = std::sqrt(bound) / (1 + std::sqrt(1 + bound));
  const double rate = ratio * ratio * ratio * ratio;
  Index m = 1;
  for (double error = 4 * rate; error > accuracy && m < most_nodes; error *= rate) ++m;
  return m;
}

// Adds weight (shift I - scale H)^-1 to the lower triangle of the sum. An odd side gains a row of
// the identity to make it even.
template <class Even, class Side>
[[gnu::flatten, gnu::noinline]] void add_resolvent(Even even, const Square<Side>& h, double shift,
                                                   double scale, double weight, Square<Side>& sum) {
  const auto is_padding = [even, n = h.side()](Index i) { return i + 1 == even && n != even; };
  Square a(even);
  Square scratch(even);
  for_each_lower(even, [=, out = a.view(), in = h.view()](Index i, Index j) {
    out(i, j) =
        is_padding(i) ? identity(i, j) : neg_mul_add(Pack(scale), in(i, j), i == j ? shift : 0);
  });
  sweep(a, scratch);
  for_each_lower(even, [=, out = sum.view(), in = a.view()](Index i, Index j) {
    if (!is_padding(i)) out(i, j) = neg_mul_add(Pack(weight), in(i, j), out(i, j));
  });
}

template <class Side>
void add_resolvent(const Square<Side>& h, double shift, double scale, double weight,
                   Square<Side>& sum) {
  if constexpr (is_fixed<Side>) {
    add_resolvent(Fixed<Side() + Side() % 2>(), h, shift, scale, weight, sum);
  } else {
    with_size<4, 6, 8>(h.side() + h.side() % 2,
                       [&](auto even) { add_resolvent(even, h, shift, scale, weight, sum); });
  }
}

// t / sin t
template <class Side>
Square<Side> stretches(const Square<Side>& h, Index nodes) {
  Square<Side> sum(h.side(), [](Index, Index) { return 0.0; });
  for (const Node& node : gauss_rule(nodes)) {
    add_resolvent(h, 1, 1 - node.place * node.place, node.weight, sum);
  }
  for_each_lower(h.side(), [out = sum.view()](Index i, Index j) { out(j, i) = out(i, j); });
  return sum;
}

// For 3 x 3 the sums are of numbers. With the coefficients e of H's characteristic polynomial,
// (I - a H)^-1 = ((1 - a e1 + a^2 e2) I + a (1 - a e1) H + a^2 H^2) / (1 - a e1 + a^2 e2 - a^3 e3).
inline Square<Fixed<3>> stretches(const Square<Fixed<3>>& lower, Index nodes) {
  constexpr Fixed<3> n;
  const Square h(n, [&](Index i, Index j) { return i < j ? lower(j, i) : lower(i, j); });
  const auto minor = [&](Index i, Index j) { return h(1, i) * h(2, j) - h(1, j) * h(2, i); };
  const Square square = symmetric_product(n, n, h, h);
  const Pack e1 = h.trace();
  const Pack e2 = 0.5 * (e1 * e1 - square.trace());
  const Pack e3 = h(0, 0) * minor(1, 2) - h(0, 1) * minor(0, 2) + h(0, 2) * minor(0, 1);
  std::array<Pack, 3> sums{0, 0, 0};
  for (const Node& node : gauss_rule(nodes)) {
    const double a = 1 - node.place * node.place;
    const Pack linear = 1 - a * e1;
    const Pack quadratic = linear + a * a * e2;
    const Pack share = node.weight / (quadratic - a * a * a * e3);
    sums[0] += share * quadratic;
    sums[1] += share * a * linear;
    sums[2] += share * (a * a);
  }
  return {n, [&](Index i, Index j) {
            return (i == j ? sums[0] : 0) + sums[1] * h(i, j) + sums[2] * square(i, j);
          }};
}

}  // namespace detail

// To the given relative accuracy, for a side of 2 or more. It takes from `suited` the lanes with an
// angle near a half turn.
template <class Side>
[[gnu::flatten, gnu::noinline]] Square<Side> rotation_logs(const Square<Side>& rotation,
                                                           Mask& suited,
                                                           double accuracy = epsilon) {
  const Side n = rotation.side();
  Square<Side> h(n);
  Square<Side> tangents(n);  // tan(t / 2)^2 = (I - H)^-1 - I, which has each angle twice.
  for_each_lower(n,
                 [in = rotation.view(), out = h.view(), sum = tangents.view()](Index i, Index j) {
                   out(i, j) = 0.5 * identity(i, j) - 0.25 * (in(i, j) + in(j, i));
                   sum(i, j) = -identity(i, j);
                 });
  detail::add_resolvent(h, 1, 1, 1, tangents);
  const Pack square = 0.5 * tangents.symmetric_squared_norm();
  suited = suited && square < std::pow(detail::greatest_squared_tangent, 2);
  const double bound = std::sqrt(choose(suited, square, Pack(0)).greatest());
  const Square<Side> stretches = detail::stretches(h, detail::nodes_needed(bound, accuracy));

  const Square<Side> sines(
      n, [&](Index i, Index j) { return 0.5 * (rotation(i, j) - rotation(j, i)); });
  Square<Side> log(n);
  multiply<Part::lower>(n, n, n, sines, stretches,
                        [out = log.view()](Index i, Index j, const Pack& entry) {
                          out(j, i) = -entry;
                          out(i, j) = i == j ? Pack(0) : entry;
                        });
  return log;
}

// Nothing if the eigenvalues lie so far apart in some lane that it would take more nodes than
// given.
template <class Side>
[[gnu::flatten, gnu::noinline]] std::optional<Square<Side>> positive_logs(
    const Square<Side>& matrix, Index most_nodes) {
  const Side n = matrix.side();
  const auto m = matrix.view();
  // Scaled twice: to keep clear of overflow, and so that the logs lie on both sides of 0.
  const Pack shrink = 1 / matrix.trace();
  Square<Side> h(n);
  Square<Side> sinh(n);  // At first the inverse of the shrunk matrix.
  for_each_lower(n, [=, out = h.view(), sum = sinh.view()](Index i, Index j) {
    out(i, j) = m(i, j) * shrink;
    sum(i, j) = 0;
  });
  detail::add_resolvent(h, 0, -1, 1, sinh);
  const Pack centre = sqrt(sinh.trace());
  const Pack scale = shrink * centre;
  const Pack unscale = 1 / centre;
  for_each_lower(n, [=, out = h.view(), odd = sinh.view()](Index i, Index j) {
    const Pack forth = scale * m(i, j);
    const Pack back = unscale * odd(i, j);
    out(i, j) = 0.5 * identity(i, j) - 0.25 * (forth + back);
    odd(i, j) = 0.5 * (forth - back);
    odd(j, i) = odd(i, j);
  });
  const Pack square = h.symmetric_squared_norm();
  if (any(!(square < 1e4 && shrink > 0))) return std::nullopt;
  const Index nodes = detail::nodes_needed(std::sqrt(square.greatest()), epsilon);
  if (nodes > most_nodes) return std::nullopt;
  Square<Side> logs = symmetric_product(n, n, sinh, detail::stretches(h, nodes));
  const Pack offset = log(scale);
  repeat(n, [&](Index i) { logs(i, i) -= offset; });
  return logs;
}

}  // namespace mf::lanes
