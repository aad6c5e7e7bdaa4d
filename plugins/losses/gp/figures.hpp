// The pictures for the report.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "manifork/figure.hpp"
#include "manifork/workshop.hpp"
#include "outputs.hpp"

namespace gp {

// Evenly spaced rows of the shards that this process holds.
template <class Shard>
Batch some_rows(const mf::Workshop<Shard>& workshop, Index width) {
  constexpr Index most = 1000;
  std::vector<const mf::Rows*> held;
  Index count = 0;
  for (Index index = 0; index < workshop.shards().count(); ++index) {
    if (const Shard* shard = workshop.shard(index)) {
      held.push_back(&shard->rows);
      count += shard->rows.count();
    }
  }
  const Index stride = count / most + 1;
  Batch kept((count + stride - 1) / stride, width);
  Index taken = 0;
  Index next = 0;
  for (const mf::Rows* rows : held) {
    for (; next < rows->count(); next += stride) kept.row(taken++) = rows->row(next);
    next -= rows->count();
  }
  return kept;
}

// For one input: the forecast at `inputs`, in any order, over some rows of the data.
inline void draw_curve(const mf::Context& context, const Vector& inputs, const Forecast& forecast,
                       const Batch& rows) {
  std::vector<Index> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return inputs[i]; });
  const Vector mean = forecast.mean(order);
  const Vector reach =
      mf::ball_radius(Vector::Ones(1), forecast.level) * forecast.latent(order).cwiseSqrt();
  mf::Figure(context, "curve", "The posterior of the function", mf::column_name(context, 0, "x"),
             mf::column_name(context, 1, "x"))
      .caption(
          mf::text("The band is pointwise, and for the function without its noise. The dots are ",
                   rows.rows(), " of the rows that rank 0 holds."))
      .points("rows", rows.col(0), rows.col(1))
      .band(mf::text(100 * forecast.level, "% band"), inputs(order), mean - reach, mean + reach)
      .line("posterior mean", inputs(order), mean);
}

inline void draw_held_out(const mf::Context& context, const Forecast& forecast,
                          const Vector& observed) {
  const Vector ends = Eigen::Vector2d(observed.minCoeff(), observed.maxCoeff());
  mf::Figure(context, "held_out", "Held-out rows", "observed", "predicted")
      .points("rows", observed, forecast.mean)
      .reference("a perfect prediction", ends, ends);
}

}  // namespace gp
