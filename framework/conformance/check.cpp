#include "conformance/check.hpp"

#include <fmt/format.h>

#include <cmath>

#include "conformance/probes.hpp"

namespace manifork::conformance {
namespace {

std::string label_of(const Json& settings) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : settings["options"].items()) {
    if (value.is_structured()) continue;
    parts.push_back(name + "=" + (value.is_string() ? value.get<std::string>() : value.dump()));
  }
  if (settings.contains("row")) {
    parts.push_back(fmt::format("{}", fmt::join(settings["row"].get<std::vector<int>>(), "x")));
  }
  return parts.empty() ? "default" : fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace

std::vector<Case> cases_of(const Manifest& manifest) {
  std::vector<Case> cases;
  const auto add = [&](const Json& settings, bool guessed) {
    std::string label = label_of(settings);
    if (std::ranges::find(cases, label, &Case::label) != cases.end()) {
      label += fmt::format(",{}", cases.size() + 1);
    }
    cases.push_back({label, settings, guessed});
  };
  for (const Json& settings : manifest.document.value("checks", Json::array())) {
    add(settings, false);
  }
  if (!cases.empty()) return cases;
  add({{"options", Json::object()}}, false);
  for (const auto& [name, option] : manifest.document["options"].items()) {
    const bool flag = option.value("type", "") == "boolean";
    for (const Json& value : flag ? Json{false, true} : option.value("enum", Json::array())) {
      if (value != option.value("default", Json())) add({{"options", {{name, value}}}}, true);
    }
  }
  return cases;
}

Subject::Subject(Registry installed, const Manifest& manifest, Case tried, uint64_t seed)
    : registry_(std::move(installed)), case_(std::move(tried)), seed_(seed) {
  add_probes(registry_);
  registry_.put_first(manifest);
}

Json Subject::choice() const {
  Json chosen = {{"name", manifest().name}};
  chosen.update(case_.settings["options"]);
  return chosen;
}

void Subject::setting_up(const std::function<void()>& work) const {
  try {
    work();
  } catch (const mf::Error& error) {
    if (error.status() != MF_BAD_INPUT) throw;
    if (case_.guessed) throw Skipped(fmt::format("the case was refused: {}", error.what()));
    throw run_error(R"(the case was refused: {} (the manifest's "checks" can give other cases))",
                    error.what());
  }
}

double difference(mf::VectorView a, mf::VectorView b) {
  if (a.size() != b.size() || !a.allFinite() || !b.allFinite()) return mf::infinity;
  if (a.size() == 0) return 0;
  return (a - b).lpNorm<Eigen::Infinity>() / std::max(1.0, b.lpNorm<Eigen::Infinity>());
}

double difference(double a, double b) { return difference(mf::view(&a, 1), mf::view(&b, 1)); }

void expect(const std::string& identity, double error, double tolerance) {
  if (error <= tolerance) return;
  throw run_error("{}: the error is {:.2g}, and {:.2g} is allowed", identity, error, tolerance);
}

void expect_order(const std::string& identity, int order, double longest_step, double noise,
                  const std::function<double(double)>& remainder) {
  // A formula may cancel more digits than its result shows. Steps that change nothing reveal that.
  const double observed =
      std::max(remainder(1e-12 * longest_step), remainder(3e-12 * longest_step));
  const double floor = 100 * std::max(noise, std::min(1e4 * noise, observed));

  std::vector<double> errors;
  double step = longest_step;
  for (int halvings = 0; halvings < 30; ++halvings, step /= 2) {
    const double error = remainder(step);
    // No power of t falls so suddenly: longer steps crossed a seam, and this one is exact.
    if (error <= floor && !errors.empty() && errors.back() > 64 * floor) return;
    if (error <= floor) break;
    if (std::isfinite(error)) {
      errors.push_back(error);
    } else if (!errors.empty() || halvings == 20) {  // Only long steps may leave the domain.
      throw run_error("{}: the error is not finite at t = {:.2g}", identity, step);
    }
  }
  if (errors.size() < 2) return;
  const size_t span = std::min<size_t>(3, errors.size() - 1);
  const double slope =
      std::log2(errors[errors.size() - 1 - span] / errors.back()) / static_cast<double>(span);
  if (slope >= order - 0.4) return;
  throw run_error("{}: the error falls as t^{:.1f}, not t^{}; it is {:.2g} at t = {:.2g}", identity,
                  slope, order, errors.back(), 2 * step);
}

}  // namespace manifork::conformance
