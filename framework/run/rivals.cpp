#include "run/rivals.hpp"

#include <algorithm>
#include <numeric>

#include "data/assignment.hpp"
#include "manifork/rows.hpp"
#include "solvers/solvers.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr Index most_starts = 8;  // That one shard proposes.

bool same_minimum(const mf::Manifold& space, mf::VectorView a, mf::VectorView b) {
  return space.distance(a, b) < 1e-4 * space.injectivity_radius();
}

Fit fit_rows(const ShardedLoss& loss, const Prepared& rows, const mf::Vector& start,
             const Stop& stop) {
  Fit fit;
  // The solver's last evaluation is nearly always at its answer, which saves a pass.
  const auto evaluate = [&](mf::VectorView point) {
    fit.point = point;
    return *(fit.at = loss.evaluate(rows, point));
  };
  const mf::Solution end =
      minimise({loss.space(), evaluate}, start, {"lbfgs", stop.tolerance, stop.max_rounds});
  if (end.point != fit.point) evaluate(end.point);
  Fit ended = Fit::of(end);
  ended.at = std::move(fit.at);
  return ended;
}

// Rows of a shard in a seeded order, prepared as a shard of their own.
class Sample {
 public:
  static Index size(const mf_rows& rows) {
    return std::min(rows.count, std::clamp<Index>(100'000 / rows.width, 200, 2000));
  }

  Sample(const ShardedLoss& loss, Index shard) : rows_(loss.data().local_rows(shard)) {
    const Index count = size(rows_);
    const Permutation order(rows_.count, loss.seed());
    values_.resize(count, rows_.width);
    weights_.resize(count);
    for (Index i = 0; i < count; ++i) {
      const Index row = order(i);
      values_.row(i) = mf::view(rows_.read(rows_.self, row, 1, &values_(i, 0)), rows_.width);
      weights_[i] = rows_.weights != nullptr ? rows_.weights[row] : 1;
    }
    rows_.self = &values_;
    rows_.count = count;
    rows_.weights = weights_.data();
    rows_.total_weight = weights_.sum();
    rows_.read = [](const void* self, int64_t first, int64_t, double*) {
      return &(*static_cast<const mf::Batch*>(self))(first, 0);
    };
  }

  const mf_rows& rows() const { return rows_; }

 private:
  mf_rows rows_;
  mf::Batch values_;
  mf::Vector weights_;
};

mf::Batch first_points(const mf::Manifold& space, const mf_rows& rows, Index count) {
  mf::Vector scratch;
  mf::Batch points(count, space.size());
  space.read_all(mf::Rows(&rows).block(0, count, scratch).values,
                 {points.data(), count, points.cols()});
  return points;
}

}  // namespace

bool may_have_rivals(const ShardedLoss& loss, const Job& job) {
  return job.further_starts && loss.manifest().document["data"]["points"] == true &&
         std::isfinite(loss.space().injectivity_radius()) && loss.space().offers(MF_GEODESIC);
}

Fit fit_shard(const ShardedLoss& loss, Index shard, const std::optional<mf::Vector>& start,
              const Job& job) {
  const Prepared& rows = loss.shard(shard);
  const auto solve = [&](const mf::Vector& from) { return fit_rows(loss, rows, from, job.stop); };
  Fit fit = solve(start ? *start : loss.start(rows));
  if (may_have_rivals(loss, job))
    keep_best(fit, probe_shard(loss, shard, fit), loss.space(), solve);
  return fit;
}

std::vector<mf::Vector> probe_shard(const ShardedLoss& loss, Index shard, const Fit& fit) {
  if (!fit.converged() || fit.flat) return {};
  const mf::Manifold& space = loss.space();
  const double radius = space.injectivity_radius();
  const double spread = fit.at->mean_curvature > 0 ? mf::length_scale(*fit.at) : radius;
  // Tight data have one minimum, unless an outlier lies so far out that either way round is as
  // short. No row is further than the spread times the root of their number.
  const auto rows = static_cast<double>(loss.data().shard_rows()[shard]);
  const bool tight = spread < radius / 4;
  if (tight && spread * std::sqrt(rows) < 0.9 * radius) return {};
  const mf_rows& all = loss.data().local_rows(shard);
  const Index count = Sample::size(all);
  const auto none_far = [&](const mf_rows& some) {
    const mf::Batch points = first_points(space, some, count);
    return space.distances(fit.point, mf::as_batch(points)).maxCoeff() < 0.9 * radius;
  };
  // A small shard is its own sample, and needs no shuffling to be looked at.
  const bool whole = count == all.count;
  if (tight && whole && none_far(all)) return {};
  const Sample sample(loss, shard);
  if (tight && !whole && none_far(sample.rows())) return {};
  if (!(sample.rows().total_weight > 0)) return {};

  const Prepared prepared = loss.prepare(sample.rows());
  const mf::Objective objective{space,
                                [&](mf::VectorView x) { return loss.evaluate(prepared, x); }};
  std::vector<std::pair<double, mf::Vector>> minima;
  const auto descend = [&](const mf::Vector& start) {
    const mf::Solution end = minimise(objective, start, {"lbfgs", 1e-5 * radius, 100});
    const auto is_known = [&](const auto& known) {
      return same_minimum(space, known.second, end.point);
    };
    if (end.state == MF_CONVERGED && !end.flat && std::ranges::none_of(minima, is_known)) {
      minima.emplace_back(objective.evaluate(end.point).value, end.point);
    }
  };
  descend(fit.point);
  // A few starts, more in few dimensions where they are cheap, and many once there is a rival.
  const mf::Batch starts = first_points(space, sample.rows(), std::min<Index>(count, 48));
  const Index few = space.dimension() <= 10 ? 16 : 4;
  for (Index i = 0; i < starts.rows() && (i < few || minima.size() > 1); ++i)
    descend(starts.row(i));

  // Some basins lie between the rows and hold none of them.
  for (Index i = 0; i < few / 2 && space.dimension() <= 10; ++i)
    descend(space.random_point(loss.seed() + i));

  // One minimum is no rival, unless the shard is a cluster far from the rest.
  if (minima.size() == 1 && (tight || space.distance(fit.point, minima[0].second) < radius / 2 ||
                             minima[0].first > objective.evaluate(fit.point).value / 2)) {
    return {};
  }
  std::ranges::sort(minima, {}, [](const auto& minimum) { return minimum.first; });
  std::vector<mf::Vector> rivals;
  for (auto& minimum : minima) {
    if (std::ssize(rivals) < most_starts && !same_minimum(space, minimum.second, fit.point)) {
      rivals.push_back(std::move(minimum.second));
    }
  }
  return rivals;
}

std::vector<mf::Vector> probe_shards(const ShardedLoss& loss, const Fit& fit, Rounds& rounds,
                                     Team& team) {
  // Shards from all along the data, as many as are probed in the time of a small pass.
  const Index count = loss.data().shard_count();
  const Index stride = (count - 1) / (loss.space().dimension() <= 10 ? 8 : 2) + 1;
  std::vector<std::vector<mf::Vector>> found((count - 1) / stride + 1);
  mf::parallel_for(std::ssize(found), [&](Index i) {
    if (loss.find_shard(i * stride) != nullptr) found[i] = probe_shard(loss, i * stride, fit);
  });
  if (team.sum(std::ranges::all_of(found, &std::vector<mf::Vector>::empty) ? 0 : 1) == 0) return {};

  // Each slot is a flag and a point. The best of every shard come first.
  const Index slot = 1 + loss.space().size();
  const Index probed = std::ssize(found);
  const mf::Vector slots =
      rounds.sum(most_starts * probed * slot, [&](Index shard, mf::VectorSpan out) {
        if (shard % stride != 0) return;
        const std::vector<mf::Vector>& own = found[shard / stride];
        for (Index k = 0; k < std::ssize(own); ++k) {
          out.segment((k * probed + shard / stride) * slot, slot) << 1, own[k];
        }
      });
  std::vector<mf::Vector> starts;
  for (Index first = 0; first < slots.size() && std::ssize(starts) < 2 * most_starts;
       first += slot) {
    if (slots[first] != 0) starts.emplace_back(slots.segment(first + 1, slot - 1));
  }
  return starts;
}

std::string keep_best(Fit& fit, const std::vector<mf::Vector>& starts, const mf::Manifold& space,
                      const std::function<Fit(const mf::Vector& start)>& solve) {
  std::vector<Fit> minima{fit};
  std::string cut_short;
  for (const mf::Vector& start : starts) {
    Fit other = solve(start);
    const auto is_known = [&](const Fit& known) {
      return same_minimum(space, known.point, other.point);
    };
    if (std::ranges::any_of(minima, is_known)) continue;
    // One that did not converge counts only if it shows that the others are not the best.
    const bool better = other.at->value < fit.at->value * (1 - 1e-12);
    if (better) fit = other;
    if (other.converged() || better) {
      minima.push_back(std::move(other));
    } else if (other.status != "stalled" && other.status != "diverged") {
      cut_short = "the search for other local minima stopped at " + other.status;
      break;
    }
  }
  if (minima.size() == 1) return cut_short;
  fit.rivalled = true;
  const Fit& next = *std::ranges::min_element(minima, {}, [&](const Fit& minimum) {
    return minimum.point == fit.point ? mf::infinity : minimum.at->value;
  });
  return fmt::format(
      "the minimum is not unique: the data are so spread that {} local minima were found; the "
      "estimate is the best of them, and a rival at distance {:.3g} has a loss of {:.7g}",
      minima.size(), space.distance(fit.point, next.point), next.at->value);
}

}  // namespace manifork
