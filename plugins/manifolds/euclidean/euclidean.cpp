// R^n with the dot product.
#include "manifork/export/manifold.hpp"
#include "manifork/tiles.hpp"

namespace {

using mf::Index;
using mf::Vector;
using mf::VectorView;

class Euclidean {
 public:
  Euclidean(const mf::Context& /*context*/, const mf::Shape& row) : row_(row) {}

  mf::ManifoldInfo info() const {
    return {.size = row_.size(), .dimension = row_.size(), .row = row_, .rows_are_points = true};
  }

  static Vector project(VectorView ambient) { return ambient; }
  static Vector project_tangent(VectorView /*x*/, VectorView v) { return v; }
  static Vector exp(VectorView x, VectorView v) { return x + v; }
  static Vector transport(VectorView /*x*/, VectorView /*y*/, VectorView v) { return v; }

  static double sectional_curvature() { return 0; }
  static mf::Batch basis(VectorView x) { return mf::Batch::Identity(x.size(), x.size()); }

  static void log_all(VectorView x, mf::BatchView points, mf::BatchSpan logs) {
    logs = points.rowwise() - x.transpose();
  }

  static void distance_all(VectorView x, mf::BatchView points, mf::VectorSpan distances) {
    for (Index i = 0; i < points.rows(); ++i) {
      const auto gap = mf::row_of(points, i) - x;
      const double plain = gap.norm();
      distances[i] = plain > 1e-140 && plain < 1e140 ? plain : gap.stableNorm();
    }
  }

  static void read_all(mf::BatchView rows, mf::BatchSpan points) { points = rows; }
  static Vector write(VectorView point) { return point; }

  Index embedding_size() const { return row_.size(); }
  static void embed_all(mf::BatchView points, mf::BatchSpan images) { images = points; }
  static Vector nearest(VectorView image) { return image; }
  static Vector pull_back(VectorView /*x*/, VectorView direction) { return direction; }

  static void add_images(mf::BatchView points, const double* weights, mf::VectorSpan sum) {
    sum += mf::simd::weighted_sum(points, weights);
  }

  // The Hessian of |x - y|^2 / 2 is the identity.
  static mf_curvature add_logs(VectorView x, mf::BatchView points, const mf::Weigh& weigh,
                               mf::VectorSpan sum) {
    mf::simd::PerRow distances{};
    mf::simd::PerRow coefficients{};
    double total = 0;
    mf::simd::for_each_tile(points, [&](const mf::simd::Tile& tile, Index first, Index count) {
      tile.squared_distances(x.data(), distances);
      for (Index i = 0; i < count; ++i) distances[i] = std::sqrt(distances[i]);
      weigh(first, count, distances.data(), coefficients.data());
      total += mf::view(coefficients.data(), count).sum();
      tile.add(coefficients, sum.data(), x.data());
    });
    return {total, total};
  }

 private:
  mf::Shape row_;
};

}  // namespace

MF_PLUGIN(mf::manifold<Euclidean>())
