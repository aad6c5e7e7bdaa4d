#include "compare/yardstick.hpp"

#include <algorithm>
#include <cmath>

#include "manifork/context.hpp"
#include "manifork/gaussian_ball.hpp"

namespace manifork {
namespace {

// Of the ball about the whole estimate, from the variances where a loss gives only those.
double region_radius(const Json& result) {
  if (!result.contains("uncertainty")) return mf::unknown;
  const Json& region = result["uncertainty"];
  if (region.contains("radius") || !region.contains("variance") || !region.contains("level")) {
    return number_or_nan(region, "radius");
  }
  const std::vector<double> variances = region["variance"];
  return mf::ball_radius(mf::view(variances.data(), std::ssize(variances)), region["level"]);
}

}  // namespace

double number_or_nan(const Json& object, const std::string& key) {
  return object.contains(key) && object[key].is_number() ? object[key].get<double>() : mf::unknown;
}

Yardstick::Yardstick(const Loaded& source, const Result& pooled)
    : pooled_(pooled.estimate),
      places_(pooled.document["metrics"].value("at", Json())),
      truth_(source.true_point()),
      pooled_loss_(number_or_nan(pooled.document, "loss")),
      pooled_radius_(region_radius(pooled.document)) {
  // Not the loss's own space, which may be larger than the manifold that the estimate is on.
  try {
    space_ = mf::Context(source.strategy->table()).job_manifold(pooled.shape);
  } catch (const mf::Error& error) {  // Then the estimate is no point of it, and has no distances.
    if (error.status() != MF_BAD_INPUT) throw;
  }
}

double Yardstick::distance(const mf::Vector& a, const mf::Vector& b) const {
  if (!space_ || !space_->offers(MF_GEODESIC) || a.size() != b.size() ||
      a.size() != space_->row_shape().size()) {
    return mf::unknown;
  }
  double length = mf::unknown;
  mf::within_domain([&] { length = space_->distance(space_->read(a), space_->read(b)); });
  return length;
}

// An estimate that is a function's values at the places in the metric "at" can be compared only at
// the same places. Along one rising axis it is interpolated; otherwise this is empty.
mf::Vector Yardstick::at_pooled_places(const Result& result) const {
  const Json own = result.document["metrics"].value("at", Json());
  if (own == places_) return result.estimate;
  if (std::ssize(own) != result.estimate.size() || own.size() < 2 || !own[0].is_number()) return {};
  const std::vector<double> places = own;
  if (!std::ranges::is_sorted(places)) return {};
  mf::Vector values(places_.size());
  for (Index i = 0; i < values.size(); ++i) {
    const double place = places_[i];
    const Index after = std::clamp<Index>(std::ranges::upper_bound(places, place) - places.begin(),
                                          1, std::ssize(places) - 1);
    const double part = (place - places[after - 1]) / (places[after] - places[after - 1]);
    values[i] =
        std::lerp(result.estimate[after - 1], result.estimate[after], std::clamp(part, 0.0, 1.0));
  }
  return values;
}

Json Yardstick::unmeasured(const std::string& status, const std::string& message) {
  Json record = {{"status", status}, {"message", message}};
  for (const char* key : {"distance_to_pooled", "pooled_error", "distance_to_truth", "loss",
                          "excess_loss", "test_metric", "test_error", "coverage", "radius",
                          "radius_ratio", "rounds", "bytes", "seconds"}) {
    record[key] = nullptr;
  }
  record["metrics"] = Json::object();
  record["warnings"] = Json::array();
  return record;
}

Json Yardstick::measure(const Result& result) const {
  constexpr Index largest_estimate = 100;
  const Json& document = result.document;
  Json record = unmeasured(document["status"], document["message"]);
  const double to_pooled = distance(at_pooled_places(result), pooled_);
  const double to_truth = distance(result.estimate, truth_);
  const double radius = region_radius(document);
  record["distance_to_pooled"] = to_pooled;
  record["pooled_error"] = pooled_radius_ > 0 ? pooled_radius_ : distance(pooled_, truth_);
  record["distance_to_truth"] = to_truth;
  record["loss"] = document["loss"];
  record["excess_loss"] = (number_or_nan(document, "loss") - pooled_loss_) / std::abs(pooled_loss_);
  record["radius"] = radius;
  record["radius_ratio"] = radius / pooled_radius_;
  if (!std::isnan(to_truth + radius)) record["coverage"] = to_truth <= radius ? 1.0 : 0.0;
  record["rounds"] = document["rounds"];
  record["bytes"] = document["bytes"];
  record["seconds"] = document["seconds"]["solve"];
  for (const auto& metric : document["metrics"].items()) {
    if (!metric.value().is_primitive()) continue;
    record["metrics"][metric.key()] = metric.value();
    if (metric.key() == "coverage") record["coverage"] = metric.value();
    if (metric.key().starts_with("test_") && record["test_metric"].is_null()) {
      record["test_metric"] = metric.key();
      record["test_error"] = metric.value();
    }
  }
  record["warnings"] = document["warnings"];
  if (result.estimate.size() <= largest_estimate) record["estimate"] = document["estimate"];
  return record;
}

}  // namespace manifork
