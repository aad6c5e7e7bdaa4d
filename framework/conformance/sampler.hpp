// Seeded points and tangent vectors of a manifold.
#pragma once

#include <memory>

#include "conformance/check.hpp"
#include "plugins/manifold_instance.hpp"

namespace manifork::conformance {

class Sampler : public mf::Manifold {
 public:
  Sampler(const mf::Manifold& space, uint64_t seed) : Manifold(space), random_(seed), seed_(seed) {}

  mf::Vector point();
  mf::Vector normal(Index count) { return random_.normal(count); }

  // Of length 1.
  mf::Vector direction(mf::VectorView at);

  // A length that stays well inside the domain and the injectivity radius.
  double reach(mf::VectorView at, mf::VectorView unit) const;

  mf::Vector step(mf::VectorView at);
  mf::Vector point_near(mf::VectorView at) { return retract(at, step(at)); }
  mf::Batch points_near(mf::VectorView at, Index count);

  // The distance, if the manifold has one; otherwise the difference of the coordinates.
  double apart(mf::VectorView x, mf::VectorView y) const;

  // Each throws unless the array, which `source` returned, is what it should be.
  void expect_point(const std::string& source, mf::VectorView x) const;
  void expect_tangent(const std::string& source, mf::VectorView at, mf::VectorView v) const;

 private:
  mf::Random random_;
  uint64_t seed_;
  uint64_t points_drawn_ = 0;
};

// A manifold plugin, made for the case's row or else for the first common shape that it accepts.
class MadeManifold {
 public:
  MadeManifold(const Subject& subject, const Json& choice);

  Sampler sampler() const { return {mf::Manifold(instance_->handle()), loader_.seed()}; }

 private:
  Loader loader_;
  Report report_;
  std::unique_ptr<ManifoldInstance> instance_;
};

// Skips the check unless the plugin itself offers the table. The host's fallbacks are not on trial.
void require_table(const Subject& subject, const char* table);

// Runs a check at each of several random points.
void at_random_points(const Subject& subject,
                      const std::function<void(Sampler&, const mf::Vector&)>& check);

}  // namespace manifork::conformance
