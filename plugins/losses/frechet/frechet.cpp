// sum_i w_i d(x, y_i)^2 on any manifold, with d the geodesic or the chordal distance.
#include "manifork/export/loss.hpp"
#include "manifork/points.hpp"
#include "manifork/squared_distance.hpp"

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
      : space_(context.job_manifold(row)), extrinsic_(context.text("distance") == "extrinsic") {}

  const mf::Manifold& space() const { return space_; }

  Shard prepare(const mf::Rows& rows) const {
    Shard shard{mf::Points(space_, rows)};
    if (extrinsic_) {
      shard.mean_image = shard.points.summary().head(space_.embedding_size()) / rows.total_weight();
      shard.scatter = shard.points.rows().sum(1, [&](const mf::Block& block, mf::VectorSpan sum) {
        const mf::Batch images = space_.embed_all(block.values);
        sum[0] += block.weight_vector().dot(
            (images.rowwise() - shard.mean_image.transpose()).rowwise().squaredNorm());
      })[0];
    }
    return shard;
  }

  mf::Evaluation evaluate(const Shard& shard, VectorView point) const {
    return extrinsic_ ? extrinsic(shard, point) : intrinsic(shard.points.rows(), point);
  }

  mf::Index summary_size() const { return mf::Points::summary_size(space_); }
  static Vector summarise(const Shard& shard) { return shard.points.summary(); }
  Vector start(VectorView summary) const { return mf::Points::centre(space_, summary); }

 private:
  mf::Evaluation intrinsic(const mf::Rows& points, VectorView point) const {
    using Sums = mf::SquaredDistances;
    const auto add = [&](const mf::Block& block, mf::VectorSpan sums) {
      Sums::add(space_, point, block, sums);
    };
    return Sums::total(points.sum(Sums::size(space_), add), points.total_weight());
  }

  // sum_i w_i |J(x) - J(y_i)|^2 = W |J(x) - m|^2 + scatter, so the rows are not read again.
  mf::Evaluation extrinsic(const Shard& shard, VectorView point) const {
    const double weight = shard.points.rows().total_weight();
    const Vector gap = space_.embed(point) - shard.mean_image;
    return {.value = weight * gap.squaredNorm() + shard.scatter,
            .gradient = 2 * weight * space_.pull_back(point, gap),
            .mean_curvature = 2 * weight};
  }

  mf::Manifold space_;
  bool extrinsic_;
};

}  // namespace

MF_PLUGIN(mf::loss<Frechet>())
