// Bandwidth selectors. Each column gets its own bandwidth, from its own distribution.
#pragma once

#include <optional>
#include <string>

#include "bins.hpp"
#include "kernel.hpp"

namespace kde {

// Wand and Jones's two-stage direct plug-in. Returns the standard deviation of the normal density
// that is as rough as the column, which is to say has the same psi_2r.
inline double plug_in_scale(const Histogram& histogram, const Kernel& kernel, double scale) {
  const Index wanted = 2 * kernel.order();
  double psi = normal_functional(wanted + 4);  // In units of `scale`.
  for (Index s = wanted + 2; s >= wanted; s -= 2) {
    const double pilot = std::pow(-2 * normal_derivative(s, 0) / (psi * histogram.count()),
                                  1 / static_cast<double>(s + 3));
    // Below a step, the bins no longer stand for the rows.
    const double width = std::max(pilot * scale, 2.0);
    psi = histogram.mean_over_pairs(width, [&](double u) { return normal_derivative(s, u); }) *
          scale * std::pow(scale / width, s);
  }
  return scale * std::pow(normal_functional(wanted) / psi, 1 / static_cast<double>(wanted + 1));
}

struct CrossValidated {
  double bandwidth;
  bool at_limit;
};

// Minimises the integral of f^2 - 2 mean_i f_{-i}(y_i). Ties send it to minus infinity as h goes to
// 0, so the answer is the best of its local minima, where it has any.
inline CrossValidated cross_validate(const Histogram& histogram, const Kernel& kernel,
                                     double widest) {
  const double n = histogram.count();
  const auto score = [&](double h) {
    const double square =
        histogram.mean_over_pairs(h, [&](double u) { return kernel.convolved(u); });
    const double fit = histogram.mean_over_pairs(h, [&](double u) { return kernel.at(u); });
    return square - 2 * (n * fit - kernel.at(0) / h) / (n - 1);
  };
  constexpr double ratio = 0.92;
  constexpr double narrowest = 1.5;
  std::vector<double> scores;
  const auto bandwidth = [&](double k) { return widest * std::pow(ratio, k); };
  for (int k = 0; k < 2 || bandwidth(k) > narrowest; ++k) scores.push_back(score(bandwidth(k)));

  size_t best = 0;
  for (size_t k = 1; k + 1 < scores.size(); ++k) {
    const bool dip = scores[k] < scores[k - 1] && scores[k] <= scores[k + 1];
    if (dip && (best == 0 || scores[k] < scores[best])) best = k;
  }
  if (best == 0) return {widest, true};
  // The vertex of the parabola through the three scores.
  const double before = scores[best - 1] - scores[best];
  const double after = scores[best + 1] - scores[best];
  return {bandwidth(static_cast<double>(best) + (before - after) / (2 * (before + after))), false};
}

class Selector {
 public:
  Selector(const mf::Context& context, std::string name, const Kernel& kernel)
      : context_(context), name_(std::move(name)), kernel_(kernel) {}

  bool needs_bins() const { return name_ != "scott" && name_ != "silverman"; }

  // `rows` names them in the message.
  void check(const mf::Survey& survey, const std::string& rows) const {
    mf::check_spread(context_, survey.summary());
    for (Index j = 0; j < survey.width(); ++j) {
      if (survey.summary().scatter[j] > 0 && survey.summary().effective_count() > 1) continue;
      throw mf::bad_input("loss.bandwidth: '", name_, "' needs values that vary, but the column '",
                          mf::column_name(context_, j, ""), "' is ", survey.summary().mean[j],
                          " throughout ", rows, "; leave it out, or give a number as bandwidth");
    }
  }

  // `bins` is the total of bin() over the surveyed rows.
  Vector select(const mf::Survey& survey, const Vector& bins) const {
    const double n = survey.summary().effective_count();
    std::vector<std::optional<Histogram>> histograms(needs_bins() ? survey.width() : 0);
    mf::parallel_for(std::ssize(histograms), [&](Index j) {
      histograms[j].emplace(bins.segment(j * Nodes::message_size, Nodes::message_size), n);
    });
    Vector bandwidth(survey.width());
    for (Index j = 0; j < survey.width(); ++j) {
      if (name_ == "scott") {
        bandwidth[j] = survey.summary().unbiased_deviation()[j] * kernel_.rate(n, survey.width());
      } else if (name_ == "silverman") {
        bandwidth[j] =
            survey.summary().unbiased_deviation()[j] * kernel_.normal_bandwidth(n, survey.width());
      } else {
        bandwidth[j] = from_histogram(*histograms[j], survey, j);
      }
    }
    return bandwidth;
  }

 private:
  double from_histogram(const Histogram& histogram, const mf::Survey& survey, Index column) const {
    const double n = histogram.count();
    const double step = Nodes(survey.extent(column)).step;
    const double deviation = survey.summary().unbiased_deviation()[column] / step;
    const double quartiles = histogram.interquartile_range();
    const bool tied = quartiles <= 1;
    if (name_ == "nrd0") {
      const double spread = tied ? deviation : std::min(deviation, quartiles / 1.34);
      return 0.9 * spread * step * kernel_.rate(n, survey.width());
    }

    const std::string name = mf::column_name(context_, column, "");
    const double reference =
        std::min(deviation, tied ? survey.extent(column).scale / step : quartiles / 1.349);
    double scale = plug_in_scale(histogram, kernel_, reference);
    if (name_ == "lscv") {
      const double unit = kernel_.normal_bandwidth(n, 1);
      const CrossValidated best = cross_validate(histogram, kernel_, 3 * reference * unit);
      if (best.at_limit) {
        context_.warn("cross-validation has no minimum for the column '", name,
                      "', as happens with ties; it has the plug-in bandwidth instead");
      } else {
        scale = best.bandwidth / unit;
      }
    }
    const double bandwidth = scale * kernel_.normal_bandwidth(n, survey.width());
    const double least = histogram.rounding() / 2;
    if (bandwidth < least) {
      context_.warn("the column '", name,
                    "' takes few distinct values, so its bandwidth is raised ",
                    "to half the gap between them");
    } else if (tied) {
      context_.warn("half or more of the column '", name, "' is at one value, which no density ",
                    "describes; its bandwidth follows that spike");
    } else if (bandwidth < 2.5) {
      context_.warn("the column '", name, "' has detail finer than its bins resolve, as far-apart ",
                    "clusters and heavy skew do, so its bandwidth may be too wide; transform it, ",
                    "or give a number");
    }
    return std::max(bandwidth, least) * step;
  }

  mf::Context context_;
  std::string name_;
  Kernel kernel_;
};

}  // namespace kde
