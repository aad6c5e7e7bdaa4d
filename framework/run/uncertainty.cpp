#include "run/uncertainty.hpp"

#include "manifork/region.hpp"
#include "manifork/sandwich.hpp"

namespace manifork {
namespace {

Json describe_region(mf::Sandwich sums, const mf::Frame& frame, Index rows, double weight,
                     double level) {
  mf::require_rows_for_region(rows, sums.effective_rows(weight), frame.dimension());
  sums.correct_for_fit(weight);
  Json region;
  mf::Region{level, sums.covariance(), frame.basis}.describe(
      [&](const char* key, const auto&... value) {
        if constexpr (sizeof...(value) == 1) {
          region[key] = Json(value...);
        } else {
          region[key] = json_array(value...);
        }
      });
  region["effective_rows"] = sums.effective_rows(weight);
  return region;
}

}  // namespace

Json pooled_uncertainty(const mf::Problem& problem, mf::VectorView point, double level) {
  const mf_interface loss = problem.find(MF_SANDWICH);
  const mf::Shards& shards = problem.shards();
  const mf::Frame frame = mf::Frame::at(problem.space(), point);
  Index rows = 0;
  for (Index shard = 0; shard < shards.count(); ++shard) {
    if (shards.shares()[shard] > 0) rows += shards.rows(shard);
  }
  const mf::Vector total =
      shards.sum(mf::Sandwich::size(frame.dimension()), [&](Index shard, mf::VectorSpan message) {
        message = mf::Sandwich::of_shard(loss, problem.prepared(shard), frame, rows).pack();
      });
  return describe_region(mf::Sandwich::unpack(frame.dimension(), total), frame, rows,
                         shards.total_weight(), level);
}

Json shard_uncertainty(const mf::Problem& problem, Index shard, mf::VectorView point,
                       double level) {
  const mf_interface loss = problem.find(MF_SANDWICH);
  const mf::Shards& shards = problem.shards();
  const mf::Frame frame = mf::Frame::at(problem.space(), point);
  const Index rows = shards.rows(shard);
  const mf::Sandwich sums = mf::Sandwich::of_shard(loss, problem.prepared(shard), frame, rows);
  try {
    return describe_region(sums, frame, rows, shards.shares()[shard] * shards.total_weight(),
                           level);
  } catch (const mf::Error& error) {
    // One small group must not cost the others their answers.
    if (error.status() != MF_BAD_INPUT) throw;
    return {{"level", level}, {"radius", nullptr}, {"message", error.what()}};
  }
}

}  // namespace manifork
