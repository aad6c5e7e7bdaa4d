// A loss's sufficient statistics, as a strategy sees them. The rules are in abi/statistics.h.
#pragma once

#include "manifork/abi/statistics.h"
#include "manifork/problem.hpp"

namespace mf {

// A cheap handle, valid as long as the problem.
class Statistics {
 public:
  explicit Statistics(const Problem& problem)
      : problem_(problem), loss_(problem.find(MF_STATISTICS)) {
    if (loss_.table == nullptr) throw failure("the loss does not offer " MF_STATISTICS);
  }

  Index size() const { return table().size(loss_.self); }

  // Local: call it from that shard's message.
  void add(Index shard, VectorSpan statistics) const {
    call(table().add, loss_.self, problem_.prepared(shard), statistics.data());
  }

  Vector conclude(VectorView totals) const {
    Vector point(problem_.space().size());
    call(table().conclude, loss_.self, totals.data(), point.data());
    return point;
  }

 private:
  const mf_statistics_table& table() const {
    return *static_cast<const mf_statistics_table*>(loss_.table);
  }

  Problem problem_;
  mf_interface loss_;
};

}  // namespace mf
