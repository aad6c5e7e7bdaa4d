// The pooled first and second moments of the rows, and the defaults that follow from them.
#pragma once

#include "manifork/context.hpp"
#include "manifork/workshop.hpp"
#include "shard.hpp"

namespace regression {

class Moments {
 public:
  Moments() = default;

  // One round.
  Moments(const mf::Workshop<Shard>& workshop, const Likelihood& likelihood)
      : intercept_(likelihood.intercept), features_(likelihood.features) {
    const mf::Packing form{features_ + 2};
    const Vector total = workshop.sum(form.size() + 1, [&](const Shard& shard, auto message) {
      const mf::Rows& rows = shard.rows();
      const Index counted = rows.weights() == nullptr
                                ? rows.count()
                                : (mf::view(rows.weights(), rows.count()).array() > 0).count();
      message << form.pack(shard.products()), static_cast<double>(counted);
    });
    if (!total.allFinite()) throw mf::bad_input("the squares of the data overflow; rescale them");
    products_ = form.unpack(total) / workshop.shards().total_weight();
    gram_ = likelihood.features_part(products_);
    rows_ = total[form.size()];
  }

  double rows() const { return rows_; }
  double target_mean() const { return products_(0, features_ + 1); }
  double target_scale() const { return scale(features_ + 1); }
  double target_size() const { return std::sqrt(products_(features_ + 1, features_ + 1)); }

  // The means of x x^T and of x y, for x as in Likelihood::design.
  const Matrix& gram() const { return gram_; }
  Vector cross() const { return products_.col(features_ + 1).segment(first(), size()); }

  // Whether a feature varies by less than its squares resolve.
  bool is_constant(Index feature) const { return !varies(feature + 1); }

  // A prior's precisions under which one standard deviation of a feature moves eta by about
  // `reach`, and eta at the features' mean is within about `level` of 0.
  Vector weak_prior(double reach, double level) const {
    Vector variances(features_ + 1);
    // The intercept must be free to undo the features' means.
    double levers = 1;
    for (Index k = 1; k <= features_; ++k) {
      variances[k] = std::pow(reach / scale(k), 2);
      levers += std::pow(products_(0, k) / scale(k), 2);
    }
    variances[0] = levers * level * level;
    return variances.tail(size()).cwiseInverse();
  }

 private:
  Index first() const { return intercept_ ? 0 : 1; }
  Index size() const { return features_ + 1 - first(); }
  double variance(Index k) const { return products_(k, k) - products_(0, k) * products_(0, k); }
  bool varies(Index k) const { return variance(k) > 1e-13 * products_(k, k); }

  double scale(Index k) const {
    if (intercept_ && varies(k)) return std::sqrt(variance(k));
    return products_(k, k) > 0 ? std::sqrt(products_(k, k)) : 1;
  }

  bool intercept_ = false;
  Index features_ = 0;
  Matrix products_;  // The mean of z z^T, where z is 1, the features and the target.
  Matrix gram_;
  double rows_ = 0;  // Of positive weight.
};

}  // namespace regression
