#include "solvers/saddle.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace manifork {
namespace {

struct Bend {
  double least;
  mf::Vector direction;
};

// The Hessian's least eigenvalue and its direction, by a few steps of Lanczos's method. It stops
// early if the start can have had almost no part along any eigenvalue up to `negligible`: that part
// is at most the product of the off-diagonal entries over the pivots of T - negligible I.
Bend least_bend(const Search& search, double negligible) {
  const mf::Manifold& space = search.space();
  const Index most = std::min<Index>(space.dimension(), 12);
  Eigen::MatrixXd basis(space.size(), most);
  mf::Vector diagonal(most);
  mf::Vector beside(most);
  mf::Vector next =
      space.project_tangent(search.current().point, mf::Random(0).normal(space.size()));
  // A random start has less than this along a given direction about once in 10^4 times.
  const double unlikely = 1e-4 / std::sqrt(static_cast<double>(space.dimension()));
  double part = 1;
  double pivot = 1;
  Index count = 0;
  while (count < most) {
    basis.col(count) = next / search.norm(next);
    next = search.hessian_product(basis.col(count));
    const double length = search.norm(next);
    diagonal[count] = search.inner(basis.col(count), next);
    for (Index i = 0; i <= count; ++i) next -= search.inner(basis.col(i), next) * basis.col(i);
    beside[count] = search.norm(next);
    pivot = diagonal[count] - negligible - (count > 0 ? std::pow(beside[count - 1], 2) / pivot : 0);
    part *= pivot > 0 ? beside[count] / pivot : mf::infinity;
    if (!(beside[count++] > 1e-4 * length) || part < unlikely) break;
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen;
  // Scaled, because the solver's test for a negligible entry is not relative.
  const double scale = diagonal.head(count).norm() + beside.head(count).norm() + 1e-300;
  eigen.computeFromTridiagonal(diagonal.head(count) / scale, beside.head(count - 1) / scale);
  return {scale * eigen.eigenvalues()[0], basis.leftCols(count) * eigen.eigenvectors().col(0)};
}

}  // namespace

Stationary leave_saddle(Search& search) {
  const mf::Evaluation& at = search.current().at;
  const double reach = std::min(mf::length_scale(at), search.longest_step());
  if (!(reach > 0) || search.space().dimension() == 0) return Stationary::minimum;
  const double negligible = 1e-5 * std::abs(at.value) / (reach * reach);
  if (!(at.least_curvature <= negligible)) return Stationary::minimum;

  const Bend bend = least_bend(search, negligible);
  if (!(bend.least <= negligible)) return Stationary::minimum;
  for (int halvings = 1; halvings <= 6 && bend.least < -negligible; ++halvings) {
    const mf::Vector step = std::ldexp(reach, -halvings) * bend.direction;
    Iterate next = search.evaluate_at(step);
    if (next.at.value < at.value - search.value_noise()) {
      search.take(search.step_to(std::move(next), step));
      return Stationary::left_saddle;
    }
  }
  return Stationary::flat;
}

}  // namespace manifork
