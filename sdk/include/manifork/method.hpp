// A divide-and-conquer method: a tempering and a combiner. The formulas are in abi/posterior.h and
// combine.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "manifork/abi/posterior.h"
#include "manifork/error.hpp"

namespace mf {

enum class Tempering : int32_t { none, likelihood, prior, undersmooth };
enum class Combiner : int32_t { average, wasserstein, poe, gpoe, bcm, rbcm, median };

inline constexpr std::array tempering_names{"none", "likelihood", "prior", "undersmooth"};
inline constexpr std::array combiner_names{"average", "wasserstein", "poe",   "gpoe",
                                           "bcm",     "rbcm",        "median"};

inline const char* name_of(Tempering kind) { return tempering_names.at(static_cast<size_t>(kind)); }
inline const char* name_of(Combiner kind) { return combiner_names.at(static_cast<size_t>(kind)); }

namespace detail {

template <class Kind, size_t count>
Kind named(const std::array<const char*, count>& names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw bad_input("unknown tempering or combiner '", name, "'");
  return static_cast<Kind>(found - names.begin());
}

}  // namespace detail

inline Tempering tempering_named(std::string_view name) {
  return detail::named<Tempering>(tempering_names, name);
}

inline Combiner combiner_named(std::string_view name) {
  return detail::named<Combiner>(combiner_names, name);
}

// A shard forms likelihood^likelihood prior^prior.
struct Powers {
  double likelihood = 1;
  double prior = 1;
};

struct Method {
  Tempering tempering = Tempering::prior;
  Combiner combiner = Combiner::poe;

  bool is(Tempering t, Combiner c) const { return tempering == t && combiner == c; }

  Powers powers(double share) const {
    return {tempering == Tempering::likelihood ? 1 / share : 1,
            tempering == Tempering::prior ? share : 1};
  }
};

// The tempering under which a combiner counts the prior and the data once each.
inline Tempering tempering_for(Combiner combiner) {
  switch (combiner) {
    case Combiner::average:
    case Combiner::poe:
      return Tempering::prior;
    case Combiner::bcm:
    case Combiner::rbcm:
      return Tempering::none;
    default:
      return Tempering::likelihood;
  }
}

}  // namespace mf
