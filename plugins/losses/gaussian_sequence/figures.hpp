// The pictures for the report.
#pragma once

#include "band.hpp"
#include "manifork/figure.hpp"
#include "tuning.hpp"

namespace sequence {

// `table` is that of bands().
inline void draw_function(const mf::Context& context, const mf::Batch& table, double level) {
  mf::Figure figure(context, "function", "The posterior of the function", "t", "f(t)");
  figure.caption("The band is simultaneous: it is meant to hold the whole curve.")
      .band(mf::text(100 * level, "% band"), table.col(0), table.col(4), table.col(5))
      .line("posterior mean", table.col(0), table.col(1));
  if (!context.job().is_list("truth/point")) return;
  const Array truth = context.job().numbers("truth/point");
  const Array ones = Array::Ones(truth.size());
  figure.reference("truth", table.col(0),
                   table.col(0).unaryExpr([&](double x) { return at_point(truth, ones, x).mean; }));
}

// The curve that chose alpha; or, where each shard chose its own, those of a few that are here.
inline void draw_evidence(const mf::Context& context, const Workshop& workshop,
                          const Prior& prior) {
  std::vector<std::pair<std::string, Vector>> curves;
  if (prior.evidence.size() > 0) curves.emplace_back("", prior.evidence);
  for (Index index = 0; index < workshop.shards().count() && curves.size() < 5; ++index) {
    const Shard* shard = workshop.shard(index);
    if (shard == nullptr || shard->own.evidence.size() == 0) continue;
    curves.emplace_back(mf::text("shard ", index), shard->own.evidence);
  }
  if (curves.empty()) return;
  mf::Figure figure(context, "evidence", "The marginal likelihood", "alpha",
                    "log likelihood, less its peak");
  figure.caption(mf::text("The tuning chose alpha = ", prior.alpha,
                          prior.evidence.size() > 0 ? "." : ", on average over the shards."));
  const Vector alphas =
      Vector::LinSpaced(Grid::count, Grid::alpha(0), Grid::alpha(Grid::count - 1));
  for (const auto& [name, evidence] : curves) {
    figure.line(name, alphas, evidence.array() - evidence.maxCoeff());
  }
}

}  // namespace sequence
