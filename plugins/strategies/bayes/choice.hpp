// Which method a job asks for, and what is known against it.
#pragma once

#include <optional>
#include <string>

#include "manifork/context.hpp"
#include "manifork/method.hpp"

namespace bayes {

using mf::Combiner;
using mf::Tempering;

inline Combiner combiner_for(Tempering tempering) {
  switch (tempering) {
    case Tempering::none:
      return Combiner::bcm;
    case Tempering::likelihood:
      return Combiner::wasserstein;
    case Tempering::prior:
      return Combiner::poe;
    default:
      return Combiner::average;
  }
}

// Whichever half the job leaves open is the one that suits the other.
inline mf::Method chosen_method(const mf::Context& context, std::optional<Tempering> tempering) {
  if (context.text("tempering") != "auto") {
    tempering = mf::tempering_named(context.text("tempering"));
  }
  if (context.text("combiner") == "auto") {
    return tempering ? mf::Method{*tempering, combiner_for(*tempering)} : mf::Method{};
  }
  const Combiner combiner = mf::combiner_named(context.text("combiner"));
  return {tempering.value_or(mf::tempering_for(combiner)), combiner};
}

// How a method goes wrong on m like shards; empty if it does not.
inline std::string flaw(mf::Method method, bool has_prior) {
  const Combiner combiner = method.combiner;
  if (combiner == Combiner::rbcm) {
    return "its weights do not add up to 1, so it oversmooths and its spread is not calibrated";
  }
  // The others keep the width of one local posterior.
  const bool divides_variance =
      combiner == Combiner::average || combiner == Combiner::poe || combiner == Combiner::bcm;
  if (method.tempering == Tempering::likelihood) {
    return divides_variance ? "it counts the data once for each shard, so its variance is that "
                              "many times too small and its regions do not cover"
                            : "";
  }
  if (method.tempering == Tempering::none && has_prior && combiner != Combiner::bcm) {
    return divides_variance ? "it counts the prior once for each shard, so it oversmooths, and its "
                              "regions are too small to cover"
                            : "it has the bias and the width of a single shard's posterior";
  }
  if (!divides_variance) return "its variance is too large by a factor of the number of shards";
  if (combiner == Combiner::bcm && has_prior && method.tempering != Tempering::none) {
    return "it divides out priors that the shards did not have";
  }
  return "";
}

inline void announce(const mf::Context& context, mf::Method method, bool has_prior,
                     mf::Index shards) {
  context.report("tempering", std::string(name_of(method.tempering)));
  context.report("combiner", std::string(name_of(method.combiner)));
  const std::string how = flaw(method, has_prior);
  if (how.empty() || (shards == 1 && method.combiner != Combiner::rbcm)) return;
  context.warn("the tempering '", name_of(method.tempering), "' with the combiner '",
               name_of(method.combiner), "' is known to mislead: ", how);
}

}  // namespace bayes
