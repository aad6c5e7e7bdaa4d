#include "report/run_figures.hpp"

#include <algorithm>
#include <numeric>

#include "data/assignment.hpp"
#include "manifork/gaussian_ball.hpp"
#include "report/html.hpp"
#include "report/point_cloud.hpp"
#include "run/rivals.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

mf::Batch stacked(const std::vector<mf::Vector>& points, Index size) {
  mf::Batch batch(points.size(), size);
  for (Index i = 0; i < batch.rows(); ++i) batch.row(i) = points[i];
  return batch;
}

// Fewer of a large point, since each costs a logarithm.
Index most_points(const mf::Manifold& space) {
  return std::clamp<Index>(100'000 / space.size(), 30, 1500);
}

void sample_rows(const ShardedLoss& loss, PointCloud& cloud) {
  const Dataset& data = loss.data();
  const auto first = data.shard_rows().begin() + data.first_local();
  std::vector<Index> ends(data.local_count());
  std::inclusive_scan(first, first + data.local_count(), ends.begin());
  const Index held = ends.empty() ? 0 : ends.back();
  const Permutation order(std::max<Index>(held, 1), loss.seed());
  std::vector<mf::Vector> points;
  mf::Vector scratch(data.row_shape().size());
  for (Index i = 0; i < std::min(held, most_points(loss.space())); ++i) {
    const Index local = std::ranges::upper_bound(ends, order(i)) - ends.begin();
    const mf_rows& rows = data.local_rows(data.first_local() + local);
    const Index row = order(i) - (ends[local] - rows.count);
    if (rows.weights != nullptr && rows.weights[row] == 0) continue;
    points.push_back(
        loss.space().read(mf::view(rows.read(rows.self, row, 1, scratch.data()), rows.width)));
  }
  cloud.rows = stacked(points, loss.space().size());
  cloud.rows_note = cloud.rows.rows() == data.rows()
                        ? fmt::format("All {}.", counted(data.rows(), "row"))
                        : fmt::format("{} of the {} rows.", cloud.rows.rows(), data.rows());
  if (held < data.rows()) {
    cloud.rows_note += " They are rank 0's only: the other ranks' rows are not sent for a picture.";
  }
}

// Each costs several passes over its shard, so large data get only some.
void fit_some_shards(const Job& job, const ShardedLoss& loss, PointCloud& cloud) {
  const Dataset& data = loss.data();
  cloud.estimates_name = "a shard's own estimate";
  cloud.estimates.resize(0, loss.space().size());
  if (data.shard_count() == 1) return;
  std::vector<Index> chosen;
  Index numbers_left = 20'000'000;
  for (Index local = 0; local < data.local_count() && chosen.size() < 64; ++local) {
    const Index shard = data.first_local() + local;
    const Index numbers = data.shard_rows()[shard] * data.row_shape().size();
    if (loss.find_shard(shard) == nullptr || numbers > numbers_left) continue;
    numbers_left -= numbers;
    chosen.push_back(shard);
  }
  cloud.estimates.resize(std::ssize(chosen), loss.space().size());
  mf::parallel_for(std::ssize(chosen), [&](Index k) {
    cloud.estimates.row(k) = fit_shard(loss, chosen[k], std::nullopt, job).point;
  });
  cloud.estimates_note = std::ssize(chosen) == data.shard_count()
                             ? "What each shard would answer alone."
                             : fmt::format("What {} of the {} shards would each answer alone.",
                                           chosen.size(), data.shard_count());
}

void show_groups(const mf::Manifold& space, const Result& result, PointCloud& cloud) {
  const mf::BatchView rows(result.estimate.data(), result.shape.extents[0],
                           result.shape.extents[1]);
  std::vector<mf::Vector> points;
  for (Index group = 0; group < rows.rows() && std::ssize(points) < most_points(space); ++group) {
    if (rows.row(group).allFinite()) points.push_back(space.read(mf::row_of(rows, group)));
  }
  cloud.estimates = stacked(points, space.size());
  cloud.estimates_name = "a group's estimate";
  cloud.estimates_note = fmt::format("{} of the {}.", points.size(), counted(rows.rows(), "group"));
  cloud.centre_is_answer = false;
  double least = mf::infinity;
  for (size_t k = 0; k < std::min<size_t>(points.size(), 20); ++k) {
    const double total = space.distances(points[k], mf::as_batch(cloud.estimates)).sum();
    if (k == 0 || total < least) std::tie(least, cloud.centre) = std::pair(total, points[k]);
  }
}

std::vector<Figure> figures_of_points(const Job& job, const Loaded& loaded, const Result& result) {
  const ShardedLoss& loss = *loaded.loss;
  const mf::Manifold& space = loss.space();
  PointCloud cloud{mf::Vector()};
  sample_rows(loss, cloud);
  if (job.grouped) {
    show_groups(space, result, cloud);
    return point_figures(space, cloud);
  }
  cloud.centre = space.read(result.estimate);
  fit_some_shards(job, loss, cloud);
  if (const mf::Vector truth = loaded.true_point(); truth.size() == result.estimate.size()) {
    cloud.truth = space.read(truth);
  }
  const Json region = loaded.report.sections().value("uncertainty", Json::object());
  if (region.value("radius", Json()).is_number()) {
    cloud.radius = region["radius"];
    cloud.region_name = short_number(100 * region.value("level", 0.0)) + "% region";
  }
  return point_figures(space, cloud);
}

bool rows_are_points(const Job& job) {
  return job.loss.manifest->document["data"].value("points", false);
}

Figure coordinates_figure(const Result& result, const mf::Vector& truth) {
  const Json region = result.document.value("uncertainty", Json::object());
  const bool has_intervals =
      std::ssize(region.value("variance", Json())) == result.estimate.size() &&
      region.contains("level");
  const double factor = has_intervals ? mf::ball_radius(mf::Vector::Ones(1), region["level"]) : 0;
  Series intervals{Mark::intervals, ""};
  Series estimates{Mark::marks, "estimate"};
  Series truths{Mark::ring, truth.size() == result.estimate.size() ? "truth" : ""};
  if (has_intervals) intervals.name = short_number(100 * region.value("level", 0.0)) + "% interval";
  for (Index k = 0; k < result.estimate.size(); ++k) {
    const auto place = static_cast<double>(k);
    estimates.add(place, result.estimate[k]);
    if (!truths.name.empty()) truths.add(place, truth[k]);
    if (!has_intervals) continue;
    const double reach = factor * std::sqrt(region["variance"][k].get<double>());
    intervals.add(place, result.estimate[k] - reach);
    intervals.z.push_back(result.estimate[k] + reach);
  }
  return {"The estimate", "", {"coordinate"}, {"value"}, {intervals, estimates, truths}};
}

}  // namespace

std::vector<Figure> answer_figures(const Job& job, const Loaded& loaded, const Result& result) {
  std::vector<Figure> figures =
      figures_from_json(loaded.report.sections().value("figures", Json()));
  if (figures.empty() && !rows_are_points(job) && result.shape.rank == 1 &&
      result.estimate.size() > 1) {
    figures.push_back(coordinates_figure(result, loaded.true_point()));
  }
  return figures;
}

std::vector<Figure> run_figures(const Job& job, const Loaded& loaded, const Result& result) {
  std::vector<Figure> figures;
  if (rows_are_points(job)) {
    try {
      figures = figures_of_points(job, loaded, result);
    } catch (const mf::Error& error) {  // The answer must not be lost with its picture.
      figures = {{"The rows", fmt::format("They cannot be drawn: {}.", error.what())}};
    }
  }
  for (Figure& figure : answer_figures(job, loaded, result)) {
    figures.push_back(std::move(figure));
  }
  return figures;
}

}  // namespace manifork
