// Optional tables that follow from those a manifold does have.
#pragma once

#include <string_view>

#include "manifork/manifold.hpp"

namespace manifork {

class ManifoldFallbacks {
 public:
  explicit ManifoldFallbacks(const mf::Manifold& own) : own_(own) {}

  mf_interface find(std::string_view table) const;

 private:
  mf::Manifold own_;
};

}  // namespace manifork
