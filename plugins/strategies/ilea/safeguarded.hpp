// The default: L-BFGS on the pooled loss, with the leading shard's surrogate as its preconditioner.
//
// So the surrogate only proposes steps. The line search accepts one if the pooled loss, which
// arrives with the next gradient, has fallen, and L-BFGS corrects what the shard has wrong.
#pragma once

#include <algorithm>
#include <cmath>

#include "curvature_fit.hpp"
#include "manifork/abi/loss_options.h"
#include "manifork/newton.hpp"
#include "manifork/problem.hpp"

namespace ilea {

// The heaviest shard. Only the process that holds it sees true values of its gradient.
class Leader {
 public:
  Leader(const mf::Problem& problem, mf::Index local_steps)
      : problem_(problem),
        space_(problem.space()),
        guide_(problem.find(MF_GUIDE)),
        local_steps_(local_steps) {
    problem.shards().shares().maxCoeff(&shard_);
  }

  mf::Index shard() const { return shard_; }
  bool guided() const { return guide_.table != nullptr; }

  // Each round shows how the pooled gradient and the shard's own changed along the same step.
  void observe(mf::VectorView point, const mf::Evaluation& pooled, const mf::Evaluation& own) {
    if (!pooled.finite()) return;
    if (point_.size() > 0) {
      fit_.add(space_, point, space_.project_tangent(point, point - point_),
               own.gradient - space_.transport(point_, point, own_.gradient),
               pooled.gradient - space_.transport(point_, point, pooled_gradient_));
    }
    point_ = point;
    pooled_gradient_ = pooled.gradient;
    own_ = own;
  }

  // A loss that knows its own curvature better than its shard's Hessian does is asked instead.
  int32_t propose(mf::VectorView point, mf::VectorSpan q) const {
    if (!guided()) return solve_surrogate(point, q) ? MF_PRECONDITIONED : MF_DECLINED;
    int32_t applied = MF_DECLINED;
    mf::call(static_cast<const mf_guide_table*>(guide_.table)->precondition,
             const_cast<void*>(guide_.self), problem_.prepared(shard_), point.data(), q.data(),
             &applied);
    return applied;
  }

 private:
  // Minimises the surrogate's quadratic model with a proximal term: solves (a I + b H_j) v = q.
  // Declines where the shard's curvature predicts little better than a multiple of the identity.
  bool solve_surrogate(mf::VectorView point, mf::VectorSpan q) const {
    const CurvatureFit::Model model = fit_.best();
    if (!model.worthwhile) return false;
    const auto own_loss = [&](mf::VectorView y) { return problem_.evaluate_shard(shard_, y); };
    const mf::Evaluation own = point == point_ ? own_ : own_loss(point);
    const auto product = [&](mf::VectorView v) {
      return mf::Vector(model.identity * v +
                        model.local * mf::hessian_product(space_, point, own, v, own_loss));
    };
    // The solve need be no more exact than the model is.
    const double accuracy = std::clamp(model.misfit / 4, 1e-4, 0.1);
    const mf::NewtonStep solved =
        mf::truncated_cg(space_, point, product, q, {mf::infinity, accuracy, local_steps_});
    if (solved.at_boundary || !solved.step.allFinite()) return false;
    q = solved.step;
    return true;
  }

  const mf::Problem& problem_;
  const mf::Manifold& space_;
  mf_interface guide_;
  mf::Index local_steps_;
  mf::Index shard_ = 0;
  CurvatureFit fit_;
  // At the last point evaluated.
  mf::Vector point_;
  mf::Vector pooled_gradient_;
  mf::Evaluation own_;
};

inline mf::Solution safeguarded(const mf::Problem& problem, mf::Index local_steps) {
  const mf::Index size = problem.space().size();
  Leader leader(problem, local_steps);

  const auto pooled_loss = [&](mf::VectorView point) {
    if (leader.guided()) return problem.evaluate_pooled(point);
    mf::Evaluation own;
    mf::Evaluation pooled = problem.evaluate_pooled(point, leader.shard(), own);
    leader.observe(point, pooled, own);
    return pooled;
  };
  const auto precondition = [&](mf::VectorView point, mf::VectorSpan tangent) {
    const mf::Vector answer =
        problem.shards().broadcast(leader.shard(), size + 1, [&](mf::Index, mf::VectorSpan reply) {
          reply.head(size) = tangent;
          reply[size] = leader.propose(point, mf::VectorSpan(reply.data(), size));
        });
    tangent = answer.head(size);
    return static_cast<int32_t>(answer[size]);
  };
  return problem.minimise({problem.space(), pooled_loss, precondition}, problem.pooled_start(),
                          {"lbfgs", problem.tolerance()});
}

}  // namespace ilea
