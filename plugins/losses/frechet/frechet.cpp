// sum_i w_i d(x, y_i)^2 on any manifold, with d the geodesic or the chordal distance.
#include "manifork/centre_predictor.hpp"
#include "manifork/distance_sandwich.hpp"
#include "manifork/export/sandwich.hpp"
#include "manifork/points.hpp"
#include "manifork/squared_distance.hpp"
#include "manifork/tiles.hpp"

namespace {

using mf::Vector;
using mf::VectorView;

class Frechet {
 public:
  struct Shard {
    mf::Points points;
    // For the extrinsic distance: the mean m of the images J(y_i), and sum_i w_i |J(y_i) - m|^2.
    Vector mean_image = {};
    double scatter = 0;
  };

  Frechet(const mf::Context& context, const mf::Shape& row)
      : space_(context.job_manifold(row)),
        distance_(context.text("distance") == "intrinsic" ? mf::Distance::geodesic
                                                          : mf::Distance::chordal),
        embedded_(distance_ == mf::Distance::chordal && space_.offers(MF_EMBEDDING)),
        likelihood_scale_(context.has("noise_variance") ? 0.5 / context.number("noise_variance")
                                                        : 0) {}

  const mf::Manifold& space() const { return space_; }

  Shard prepare(const mf::Rows& rows) const {
    if (!embedded_) return {mf::Points(space_, rows)};
    // About one image, so that the scatter keeps its digits and takes one pass.
    const mf::Index one = rows.heaviest();
    Vector origin = Vector::Zero(space_.embedding_size());
    try {
      origin = space_.embed(space_.read(rows.row(one)));
    } catch (const mf::Error&) {  // The pass names the first bad row, which may be an earlier one.
    }
    const mf::Index size = origin.size();
    mf::Points points(space_, rows, size + 2, [&](const mf::Block& block, mf::VectorSpan sums) {
      sums[size] += mf::simd::add_deviations(mf::as_batch(space_.embed_all(block.values)),
                                             block.weights, origin.data(), sums.data());
    });
    const Vector shift = points.summary().head(size) / rows.total_weight();
    const double scatter = points.summary()[size] - rows.total_weight() * shift.squaredNorm();
    return {std::move(points), origin + shift, std::max(scatter, 0.0)};
  }

  mf::Evaluation evaluate(const Shard& shard, VectorView point) const {
    return embedded_ ? from_mean_image(shard, point) : from_rows(shard.points.rows(), point);
  }

  mf::Index summary_size() const {
    return embedded_ ? space_.embedding_size() + 1 : mf::Points::summary_size(space_);
  }

  Vector summarise(const Shard& shard) const {
    if (!embedded_) return shard.points.summary();
    Vector summary(summary_size());
    summary << shard.mean_image, 1;
    return shard.points.rows().total_weight() * summary;
  }

  // The extrinsic mean is the point nearest to the mean image, so its start is its answer.
  Vector start(VectorView summary) const {
    if (!embedded_) return mf::Points::centre(space_, summary);
    return space_.nearest(summary.head(summary.size() - 1) / summary[summary.size() - 1]);
  }

  mf::Sandwich sandwich(const Shard& shard, const mf::Frame& frame, mf::Index /*all_rows*/) const {
    return distance_sandwich(space_, shard.points.rows(), frame,
                             {.coefficient = [](double) { return 2.0; }, .kind = distance_});
  }

  double likelihood_scale() const { return likelihood_scale_; }

 private:
  mf::Evaluation from_rows(const mf::Rows& points, VectorView point) const {
    using Sums = mf::SquaredDistances;
    const auto add = [&](const mf::Block& block, mf::VectorSpan sums) {
      Sums::add(space_, point, block, sums, distance_);
    };
    return Sums::total(points.sum(Sums::size(space_), add), points.total_weight());
  }

  // sum_i w_i |J(x) - J(y_i)|^2 = W |J(x) - m|^2 + scatter, so the rows are not read again.
  mf::Evaluation from_mean_image(const Shard& shard, VectorView point) const {
    const double weight = shard.points.rows().total_weight();
    const Vector gap = space_.embed(point) - shard.mean_image;
    return {.value = weight * gap.squaredNorm() + shard.scatter,
            .gradient = 2 * weight * space_.pull_back(point, gap),
            .mean_curvature = 2 * weight};
  }

  mf::Manifold space_;
  mf::Distance distance_;
  bool embedded_;
  double likelihood_scale_;
};

}  // namespace

MF_PLUGIN(mf::loss<Frechet>(), mf::sandwich<Frechet>(), mf::predictor<mf::CentrePredictor>())
