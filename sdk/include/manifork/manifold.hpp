// A manifold as losses, strategies and solvers use it.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "manifork/abi/manifold.h"
#include "manifork/abi/manifold_options.h"
#include "manifork/host.hpp"

namespace mf {

enum class Distance { geodesic, chordal };

// In a plane of curvature K, the eigenvalue of the Hessian of d^2 / 2 across the geodesic.
inline double curvature_across(double sectional_curvature, double distance) {
  const double t = distance * std::sqrt(std::abs(sectional_curvature));
  return t == 0 ? 1 : t / (sectional_curvature > 0 ? std::tan(t) : std::tanh(t));
}

// A cheap handle. The formulas and rules of each operation are in abi/manifold*.h.
class Manifold {
 public:
  explicit Manifold(const mf_manifold* handle)
      : handle_(handle),
        core_(handle, MF_MANIFOLD),
        geodesic_(handle, MF_GEODESIC),
        transport_(handle, MF_TRANSPORT),
        layout_(handle, MF_LAYOUT),
        embedding_(handle, MF_EMBEDDING),
        log_sum_(handle, MF_LOG_SUM),
        chord_sum_(handle, MF_CHORD_SUM),
        inverse_retraction_(handle, MF_INVERSE_RETRACTION),
        basis_(handle, MF_BASIS),
        centroid_(handle, MF_CENTROID),
        space_form_(handle, MF_SPACE_FORM) {}

  const mf_manifold* handle() const { return handle_; }
  const char* name() const { return handle_->name; }
  Index size() const { return handle_->info->size; }
  Index dimension() const { return handle_->info->dimension; }
  double injectivity_radius() const { return handle_->info->injectivity_radius; }
  Shape row_shape() const { return handle_->info->row; }
  bool rows_are_points() const { return handle_->info->rows_are_points != 0; }
  bool offers(const char* table) const {
    return handle_->find(handle_->self, table).table != nullptr;
  }

  // NaN unless it is known to be the same in every plane.
  double sectional_curvature() const {
    return offers(MF_SPACE_FORM) ? space_form_.table().sectional_curvature(space_form_.self())
                                 : unknown;
  }

  void check(BatchView points) const {
    core_(&mf_manifold_table::check, points.rows(), points.data());
  }

  Vector project(VectorView ambient) const {
    return core_.vector(size(), &mf_manifold_table::project, ambient.data());
  }

  Vector project_tangent(VectorView point, VectorView ambient) const {
    return core_.vector(size(), &mf_manifold_table::project_tangent, point.data(), ambient.data());
  }

  double inner(VectorView point, VectorView u, VectorView v) const {
    double product = 0;
    core_(&mf_manifold_table::inner, point.data(), u.data(), v.data(), &product);
    return product;
  }

  double norm(VectorView point, VectorView tangent) const {
    return std::sqrt(std::max(inner(point, tangent, tangent), 0.0));
  }

  Vector riemannian_gradient(VectorView point, VectorView euclidean) const {
    return core_.vector(size(), &mf_manifold_table::riemannian_gradient, point.data(),
                        euclidean.data());
  }

  Vector retract(VectorView point, VectorView tangent) const {
    return core_.vector(size(), &mf_manifold_table::retract, point.data(), tangent.data());
  }

  Vector inverse_retract(VectorView base, VectorView point) const {
    return inverse_retraction_.vector(size(), &mf_inverse_retraction_table::inverse_retract,
                                      base.data(), point.data());
  }

  // One tangent vector in each row.
  Batch basis(VectorView point) const {
    Batch tangents(dimension(), size());
    basis_(&mf_basis_table::basis, point.data(), tangents.data());
    return tangents;
  }

  Vector random_point(uint64_t seed) const {
    return core_.vector(size(), &mf_manifold_table::random_point, seed);
  }

  Vector exp(VectorView base, VectorView tangent) const {
    return geodesic_.vector(size(), &mf_geodesic_table::exp, base.data(), tangent.data());
  }

  Batch logs(VectorView base, BatchView points) const {
    Batch tangents(points.rows(), size());
    geodesic_(&mf_geodesic_table::log, base.data(), points.rows(), points.data(), tangents.data());
    return tangents;
  }

  Vector log(VectorView base, VectorView point) const {
    return geodesic_.vector(size(), &mf_geodesic_table::log, base.data(), 1, point.data());
  }

  Vector distances(VectorView base, BatchView points) const {
    return geodesic_.vector(points.rows(), &mf_geodesic_table::distance, base.data(), points.rows(),
                            points.data());
  }

  double distance(VectorView x, VectorView y) const { return distances(x, as_batch(y))[0]; }

  void transport_all(VectorView from, VectorView to, BatchSpan tangents) const {
    transport_(&mf_transport_table::transport, from.data(), to.data(), tangents.rows(),
               tangents.data());
  }

  Vector transport(VectorView from, VectorView to, Vector tangent) const {
    transport_all(from, to, BatchSpan(tangent.data(), 1, size()));
    return tangent;
  }

  void read_all(BatchView rows, BatchSpan points) const {
    layout_(&mf_layout_table::read, rows.rows(), rows.data(), points.data());
  }

  Vector read(VectorView row) const {
    return layout_.vector(size(), &mf_layout_table::read, 1, row.data());
  }

  Vector write(VectorView point) const {
    return layout_.vector(row_shape().size(), &mf_layout_table::write, point.data());
  }

  Index embedding_size() const { return embedding_.table().size(embedding_.self()); }

  Batch embed_all(BatchView points) const {
    Batch images(points.rows(), embedding_size());
    embedding_(&mf_embedding_table::embed, points.rows(), points.data(), images.data());
    return images;
  }

  Vector embed(VectorView point) const {
    return embedding_.vector(embedding_size(), &mf_embedding_table::embed, 1, point.data());
  }

  void add_images(BatchView points, const double* weights, double* sum) const {
    embedding_(&mf_embedding_table::add, points.rows(), points.data(), weights, sum);
  }

  Vector nearest(VectorView image) const {
    return embedding_.vector(size(), &mf_embedding_table::nearest, image.data());
  }

  Vector pull_back(VectorView point, VectorView direction) const {
    return embedding_.vector(size(), &mf_embedding_table::pull_back, point.data(),
                             direction.data());
  }

  Index centroid_size() const { return centroid_.table().size(centroid_.self()); }

  void add_to_centroid(BatchView points, const double* weights, double* sum) const {
    centroid_(&mf_centroid_table::add, points.rows(), points.data(), weights, sum);
  }

  Vector centroid(VectorView mean) const {
    return centroid_.vector(size(), &mf_centroid_table::centre, mean.data());
  }

  // Adds sum_i c_i log(base, y_i), where weigh(first, distances, coefficients) sets the c_i of a
  // run of points. It must not throw.
  template <class Weigh>
  mf_curvature add_logs(VectorView base, BatchView points, double* sum, Weigh weigh,
                        Distance kind = Distance::geodesic) const {
    const mf_weigh_fn weigh_run = [](void* user, int64_t first, int64_t count,
                                     const double* distances, double* coefficients) {
      (*static_cast<Weigh*>(user))(first, view(distances, count), VectorSpan(coefficients, count));
    };
    mf_curvature curvature{0, 0};
    const auto& sums = kind == Distance::geodesic ? log_sum_ : chord_sum_;
    sums(&mf_log_sum_table::add, base.data(), points.rows(), points.data(), weigh_run, &weigh, sum,
         &curvature);
    return curvature;
  }

 private:
  template <class Table>
  class Bound {
   public:
    Bound(const mf_manifold* manifold, const char* name)
        : found_(manifold->find(manifold->self, name)), owner_(manifold->name), name_(name) {}

    const void* self() const { return found_.self; }

    const Table& table() const {
      if (found_.table == nullptr) throw failure("manifold '", owner_, "' lacks ", name_);
      return *static_cast<const Table*>(found_.table);
    }

    template <class Function, class... Arguments>
    void operator()(Function Table::*function, Arguments... arguments) const {
      call(table().*function, self(), arguments...);
    }

    // Calls a function whose last array is its output.
    template <class Function, class... Arguments>
    Vector vector(Index size, Function Table::*function, Arguments... arguments) const {
      Vector output(size);
      (*this)(function, arguments..., output.data());
      return output;
    }

   private:
    mf_interface found_;
    const char* owner_;
    const char* name_;
  };

  const mf_manifold* handle_;
  Bound<mf_manifold_table> core_;
  Bound<mf_geodesic_table> geodesic_;
  Bound<mf_transport_table> transport_;
  Bound<mf_layout_table> layout_;
  Bound<mf_embedding_table> embedding_;
  Bound<mf_log_sum_table> log_sum_;
  Bound<mf_log_sum_table> chord_sum_;
  Bound<mf_inverse_retraction_table> inverse_retraction_;
  Bound<mf_basis_table> basis_;
  Bound<mf_centroid_table> centroid_;
  Bound<mf_space_form_table> space_form_;
};

}  // namespace mf
