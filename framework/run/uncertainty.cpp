#include "run/uncertainty.hpp"

namespace manifork {

Json pooled_uncertainty(const mf::Problem& /*problem*/, mf::VectorView /*point*/,
                        double /*level*/) {
  throw input_error("uncertainty: the loss offers no way to compute it");
}

Json shard_uncertainty(const mf::Problem& problem, Index /*shard*/, mf::VectorView point,
                       double level) {
  return pooled_uncertainty(problem, point, level);
}

}  // namespace manifork
