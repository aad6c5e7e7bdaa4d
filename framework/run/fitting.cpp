#include "run/fitting.hpp"

#include "manifork/abi/sandwich.h"
#include "run/groups.hpp"
#include "run/rivals.hpp"
#include "run/uncertainty.hpp"
#include "solvers/solvers.hpp"

namespace manifork {

Fitting::Fitting(const Job& job, Loaded& loaded, Session& session)
    : job_(job),
      loaded_(loaded),
      loss_(*loaded.loss),
      session_(session),
      rounds_(*loaded.data, session.team, job.stop, session.interrupted,
              loaded.checkpoint ? &*loaded.checkpoint : nullptr),
      result_{{}, {}, {}, !session.folder.empty() ? std::make_shared<Model>() : nullptr},
      workshop_{.struct_size = sizeof(mf_workshop),
                .self = this,
                .shards = rounds_.table(),
                .label_counts = loaded.data->label_counts().data(),
                .test = loaded.test ? &loaded.test->local_rows(0) : nullptr,
                .earlier = loaded.earlier ? loaded.earlier->table() : nullptr,
                .model = result_.model ? result_.model->table() : nullptr,
                .shard =
                    [](void* self, int64_t shard) {
                      return static_cast<Fitting*>(self)->loss_.plugin_shard(shard);
                    },
                .solve =
                    [](void* self, double* point, mf_evaluation* pooled, mf_error* error) {
                      return mf::guard(error, [&] {
                        const Fit fit = static_cast<Fitting*>(self)->solve_for_tuning();
                        std::ranges::copy(fit.point, point);
                        if (fit.at) fit.at->send(fit.point.size(), pooled);
                      });
                    },
                .set_estimate =
                    [](void* self, const mf_shape* shape, const double* values) {
                      Result& result = static_cast<Fitting*>(self)->result_;
                      result.shape = *shape;
                      result.estimate = mf::view(values, result.shape.size());
                    },
                .minimise = &minimise_for_plugin} {
  if (result_.model) {
    result_.model->row = loaded.data->row_shape();
    result_.model->names = loaded.data->table().names;
    result_.model->label_names = loaded.data->table().label_names;
    result_.model->dictionaries = loaded.data->dictionaries();
  }
  session.progress.begin("checking the rows");
  loss_.prepare_shards();
  if (job.data.request.selection.leading_labels > 0) loaded.data->release_rows();
  session.progress.begin("setting up");
  loss_.set_up(workshop_);
  start_ = given_start(job, loss_.space());
  problem_.emplace(loss_, *loaded.strategy, rounds_, job, loaded.report, session.progress);
}

Result Fitting::run() {
  if (job_.grouped) {
    fit_by_group();
  } else {
    fit_pooled();
  }
  return std::move(result_);
}

void Fitting::fit_pooled() {
  session_.solving = true;
  session_.progress.begin("solving");
  tune();
  Fit fit = cut_short_ ? *cut_short_ : problem_->solve(start_);
  const mf::Manifold& space = loss_.space();
  Report& report = loaded_.report;

  if (fit.flat) {
    report.warn("the minimum is not unique: points beside the estimate fit equally well");
  }
  if (may_have_rivals(loss_, job_) && rounds_.has_room()) {
    const std::string warning =
        keep_best(fit, probe_shards(loss_, fit, rounds_, session_.team), space,
                  [&](const mf::Vector& start) { return problem_->solve(start); });
    if (!warning.empty()) report.warn(warning);
  }
  // A Bayesian strategy has reported its own region.
  const bool wants_region = job_.level && !report.sections().contains("uncertainty");
  if (wants_region && fit.finished() && fit.at && loss_.manifest().offers(MF_SANDWICH)) {
    report.set("/uncertainty", pooled_uncertainty(problem_->view(), fit.point, *job_.level));
  }

  session_.progress.begin("finishing");
  if (result_.model) result_.model->put("point", mf::Shape(1, space.size()), fit.point.data());
  loss_.finish(workshop_, fit.point, fit.at);
  if (job_.level && !report.sections().contains("uncertainty")) {
    report.warn(fit.finished() ? "no uncertainty is given: this loss and strategy have none"
                               : "no uncertainty is given, since the run stopped short");
  }
  if (result_.estimate.size() == 0) {
    result_.shape = space.row_shape();
    result_.estimate = space.write(fit.point);
  }
  result_.document = {
      {"status", fit.status},
      {"message", fit.message},
      {"estimate", nullptr},
      {"loss", fit.at ? fit.at->value : mf::unknown},
      {"gradient_norm", fit.at ? space.norm(fit.point, fit.at->gradient) : mf::unknown}};
}

void Fitting::fit_by_group() {
  GroupFits fits = fit_groups(job_, loss_, problem_->view(), start_, rounds_, session_.team,
                              loaded_.report, session_.progress);
  if (result_.model) {
    result_.model->put("point", mf::Shape(fits.points.rows(), fits.points.cols()),
                       fits.points.data());
  }
  result_.shape = mf::Shape(fits.estimates.rows(), fits.estimates.cols());
  result_.estimate = mf::view(fits.estimates.data(), fits.estimates.size());
  result_.groups = std::move(fits.groups);
  result_.document = {{"status", fits.status},
                      {"message", fits.message},
                      {"groups", nullptr},
                      {"loss", fits.loss},
                      {"gradient_norm", fits.gradient_norm}};
}

void Fitting::tune() {
  // A loss with a gradient tunes through the strategy, which has the budget; others take rounds.
  std::optional<Rounds::Budgeted> budgeted;
  if (!loss_.manifest().offers("gradient")) budgeted.emplace(rounds_);
  try {
    loss_.tune(workshop_);
  } catch (const mf::Error& error) {
    if (error.status() != MF_STOPPED || !cut_short_) throw;
    cut_short_->message += ", while the loss was being tuned";
  }
}

Fit Fitting::solve_for_tuning() {
  Fit fit = problem_->solve(start_);
  if (fit.status != rounds_.refusal()) return fit;
  cut_short_ = fit;
  throw mf::Error(MF_STOPPED, fit.status);
}

}  // namespace manifork
