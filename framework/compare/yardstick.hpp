// Measures results against the pooled answer, and against the truth where it is known.
#pragma once

#include <optional>

#include "run/loaded.hpp"
#include "run/result.hpp"

namespace manifork {

class Yardstick {
 public:
  // `source` must outlive it.
  Yardstick(const Loaded& source, const Result& pooled);

  // A record of "runs", from "status" on. What cannot be measured is NaN, which prints as null.
  Json measure(const Result& result) const;

  // The same keys for a run that gave no answer.
  static Json unmeasured(const std::string& status, const std::string& message);

 private:
  double distance(const mf::Vector& a, const mf::Vector& b) const;
  mf::Vector at_pooled_places(const Result& result) const;

  std::optional<mf::Manifold> space_;
  mf::Vector pooled_;
  Json places_;
  mf::Vector truth_;
  double pooled_loss_;
  double pooled_radius_;
};

// NaN unless the object has a number under the key.
double number_or_nan(const Json& object, const std::string& key);

}  // namespace manifork
