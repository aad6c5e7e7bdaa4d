// sum_i w_i s^2 (sqrt(1 + |x - y_i|^2 / s^2) - 1): quadratic near a row, and linear far from it.
// manifork/export/loss.hpp lists the methods that a loss may have.
#include <cmath>

#include "manifork/export/loss.hpp"

namespace {

class PseudoHuber {
 public:
  PseudoHuber(const mf::Context& context, const mf::Shape& row)
      : space_(context.job_manifold(row)), scale_(context.number("scale")) {}

  const mf::Manifold& space() const { return space_; }

  // Whatever does not depend on the point belongs here, since it runs once for each shard.
  static mf::Rows prepare(const mf::Rows& rows) { return rows; }

  // Weighted sums over the shard, not means. rows.sum shares the blocks among the host's threads.
  mf::Evaluation evaluate(const mf::Rows& rows, mf::VectorView x) const {
    const mf::Vector sums = rows.sum(1 + x.size(), [&](const mf::Block& block, auto total) {
      const mf::Vector weights = block.weight_vector();
      for (mf::Index i = 0; i < block.count(); ++i) {
        const auto gap = x - block.values.row(i).transpose();
        const double root = std::hypot(1, gap.norm() / scale_);
        total[0] += weights[i] * gap.squaredNorm() / (1 + root);  // This form cancels no digits.
        total.tail(x.size()) += weights[i] / root * gap;
      }
    });
    return {.value = sums[0], .gradient = space_.riemannian_gradient(x, sums.tail(x.size()))};
  }

 private:
  mf::Manifold space_;
  double scale_;
};

}  // namespace

MF_PLUGIN(mf::loss<PseudoHuber>())
