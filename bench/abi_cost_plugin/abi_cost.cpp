// A loss that holds its own copy of the sphere, and times one kernel by both routes as it finishes.
#include <chrono>

#include "manifork/export/loss.hpp"
#include "manifork/squared_distance.hpp"

#pragma push_macro("MF_PLUGIN")
#undef MF_PLUGIN
#define MF_PLUGIN(...)
#include "../../plugins/manifolds/sphere/sphere.cpp"
#pragma pop_macro("MF_PLUGIN")

namespace {

using mf::Index;
using mf::Vector;
using mf::VectorSpan;
using mf::VectorView;

class AbiCost {
 public:
  AbiCost(const mf::Context& context, const mf::Shape& row)
      : context_(context), space_(context.job_manifold(row)), own_(context, row) {}

  const mf::Manifold& space() const { return space_; }
  static mf::Rows prepare(const mf::Rows& rows) { return rows; }

  mf::Evaluation evaluate(const mf::Rows& rows, VectorView x) const {
    return mf::SquaredDistances::total(through_abi(rows, x), rows.total_weight());
  }

  // The routes take turns, so that both see the same state of the machine.
  void finish(const mf::Workshop<mf::Rows>& workshop, VectorView x, const mf::Evaluation&) const {
    const mf::Rows& rows = *workshop.shard(0);
    if (!through_abi(rows, x).isApprox(direct(rows, x))) throw mf::failure("the routes disagree");
    double abi_seconds = mf::infinity;
    double direct_seconds = mf::infinity;
    for (double spent = 0; spent < 0.5;) {
      const double by_abi = seconds_of([&] { return through_abi(rows, x); });
      const double directly = seconds_of([&] { return direct(rows, x); });
      abi_seconds = std::min(abi_seconds, by_abi);
      direct_seconds = std::min(direct_seconds, directly);
      spent += by_abi + directly;
    }
    context_.report("abi_seconds", abi_seconds);
    context_.report("direct_seconds", direct_seconds);
  }

 private:
  template <class Pass>
  static double seconds_of(Pass pass) {
    const auto start = std::chrono::steady_clock::now();
    if (!pass().allFinite()) throw mf::failure("a pass is not finite");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  // As frechet does it: the host reads the rows and runs the loop, and the plugin has the kernel.
  Vector through_abi(const mf::Rows& rows, VectorView x) const {
    return rows.sum(mf::SquaredDistances::size(space_),
                    [&](const mf::Block& block, VectorSpan sums) {
                      mf::SquaredDistances::add(space_, x, block, sums);
                    });
  }

  // The same blocks of the same memory, with a kernel that the compiler may inline whole.
  Vector direct(const mf::Rows& rows, VectorView x) const {
    const mf_weigh_fn weigh = [](void* value, int64_t, int64_t count, const double* distances,
                                 double* coefficients) {
      VectorSpan weights(coefficients, count);
      weights.setOnes();
      *static_cast<double*>(value) += weights.dot(mf::view(distances, count).cwiseAbs2());
    };
    Vector sums = Vector::Zero(mf::SquaredDistances::size(space_));
    for (Index first = 0; first < rows.count(); first += rows.block_rows()) {
      const Index count = std::min(rows.block_rows(), rows.count() - first);
      const mf_curvature curvature =
          own_.add_logs(x, rows.block(first, count, scratch_).values, {weigh, sums.data()},
                        VectorSpan(&sums[3], x.size()));
      sums.segment<2>(1) += Eigen::Vector2d(curvature.mean, curvature.least);
    }
    return sums;
  }

  mf::Context context_;
  mf::Manifold space_;
  sphere::Sphere own_;
  mutable Vector scratch_;
};

}  // namespace

MF_PLUGIN(mf::loss<AbiCost>())
