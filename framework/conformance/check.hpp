// What a conformance check is, and the means by which it reaches a verdict.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "manifork/arrays.hpp"
#include "plugins/registry.hpp"
#include "support/error.hpp"

namespace manifork::conformance {

// One way to set a plugin up.
struct Case {
  std::string label;
  Json settings;         // An item of the manifest's "checks".
  bool guessed = false;  // Not the author's own, so the plugin may refuse it.
};

// The manifest's own; or else the default options, then each other value of each choice and flag.
std::vector<Case> cases_of(const Manifest& manifest);

// The plugin under test, among the installed ones and the probes.
class Subject {
 public:
  Subject(Registry installed, const Manifest& manifest, Case tried, uint64_t seed);

  const Registry& registry() const { return registry_; }
  const Manifest& manifest() const { return *registry_.entries().front().manifest; }
  const Json& settings() const { return case_.settings; }
  uint64_t seed() const { return seed_; }

  // The plugin with the case's options, as in a job.
  Json choice() const;

  // Runs work in which the plugin may refuse the case as bad input.
  void setting_up(const std::function<void()>& work) const;

 private:
  Registry registry_;
  Case case_;
  uint64_t seed_;
};

// Passes by returning, and fails by throwing anything but Skipped.
struct Check {
  const char* name;
  void (*run)(const Subject&);
  bool each_case = true;
};

struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::vector<Check> library_checks();
std::vector<Check> call_checks();
std::vector<Check> geometry_checks();
std::vector<Check> table_checks();
std::vector<Check> loss_checks();
std::vector<Check> strategy_checks();

// The greatest difference of two entries, relative to the greatest entry if that is above 1.
double difference(mf::VectorView a, mf::VectorView b);
double difference(double a, double b);

// Far above the rounding of a stable formula, and far below the error of a wrong one.
inline constexpr double identity_tolerance = 1e-10;

// Throws unless the error is a number within the tolerance.
void expect(const std::string& identity, double error, double tolerance = identity_tolerance);

// Throws unless remainder(t) = O(t^order), judged at the shortest steps that rise above `noise`.
void expect_order(const std::string& identity, int order, double longest_step, double noise,
                  const std::function<double(double)>& remainder);

}  // namespace manifork::conformance
