#include "report/scale.hpp"

#include <algorithm>
#include <cmath>

#include "report/html.hpp"

namespace manifork {
namespace {

// The least of 1, 2, 5, 10, ... that is not below the value.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

// Beyond 1e300 the width of an axis would overflow.
bool Scale::shows(double value) const { return std::abs(value) < 1e300 && (!log_ || value > 0); }

void Scale::include(double value, double half_width) {
  if (!shows(value) || !shows(value - half_width)) return;
  whole_ = whole_ && value == std::round(value);
  low_ = std::min(low_, log_ ? std::log10(value) : value - half_width);
  high_ = std::max(high_, log_ ? std::log10(value) : value + half_width);
}

void Scale::pad() {
  if (low_ > high_) low_ = high_ = 0;
  const double size = std::max(std::abs(low_), std::abs(high_));
  const bool flat = high_ - low_ <= std::max(1e-12 * size, 1e-290);
  const double room = !flat ? 0.05 * (high_ - low_) : log_ || size < 1e-280 ? 1 : 0.1 * size;
  low_ -= room;
  high_ += room;
}

void Scale::place(double from, double to) {
  from_ = from;
  to_ = to;
}

void Scale::equalise(Scale& a, Scale& b) {
  const auto per_pixel = [](const Scale& s) {
    return (s.high_ - s.low_) / std::abs(s.to_ - s.from_);
  };
  const double common = std::max(per_pixel(a), per_pixel(b));
  for (Scale* scale : {&a, &b}) {
    const double room = (common - per_pixel(*scale)) * std::abs(scale->to_ - scale->from_) / 2;
    scale->low_ -= room;
    scale->high_ += room;
    scale->whole_ = false;
  }
}

double Scale::operator()(double value) const {
  return from_ + ((log_ ? std::log10(value) : value) - low_) / (high_ - low_) * (to_ - from_);
}

std::vector<double> Scale::round_values(int count) const {
  std::vector<double> values;
  const auto multiples = [&](double low, double high, double step) {
    const double first = std::ceil(low / step);
    // Adding 0 turns -0 into 0.
    for (int k = 0; k <= 2 * count && (first + k) * step <= high; ++k) {
      values.push_back((first + k) * step + 0.0);
    }
  };
  if (log_ && high_ - low_ >= 2) {
    multiples(low_, high_, std::ceil((high_ - low_) / count));
    for (double& value : values) value = std::pow(10.0, value);
  } else if (log_ && high_ - low_ >= 0.8) {
    for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const double factor : {1.0, 2.0, 5.0}) {
        const double place = power + std::log10(factor);
        if (low_ <= place && place <= high_) values.push_back(factor * std::pow(10.0, power));
      }
    }
  } else {
    const double low = log_ ? std::pow(10.0, low_) : low_;
    const double high = log_ ? std::pow(10.0, high_) : high_;
    multiples(low, high, std::max(round_step((high - low) / count), whole_ ? 1.0 : 0.0));
  }
  return values;
}

std::vector<Tick> Scale::ticks(const std::vector<double>& wanted, int count) const {
  const std::vector<double> values = wanted.empty() ? round_values(count) : wanted;
  // Enough digits to tell neighbours apart.
  int digits = 3;
  if (values.size() > 1) {
    const double size = std::max(std::abs(values.front()), std::abs(values[1]));
    const double steps = size / std::abs(values[1] - values[0]);
    digits = std::clamp(static_cast<int>(std::log10(std::max(steps, 1.0))) + 3, 3, 15);
  }
  std::vector<Tick> ticks;
  ticks.reserve(values.size());
  for (const double value : values) ticks.push_back({value, short_number(value, digits)});
  return ticks;
}

}  // namespace manifork
