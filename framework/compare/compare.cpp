#include "compare/compare.hpp"

#include <algorithm>

#include "compare/page.hpp"
#include "compare/plan.hpp"
#include "compare/summary.hpp"
#include "compare/tables.hpp"
#include "compare/yardstick.hpp"
#include "report/run_figures.hpp"
#include "run/run.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace manifork {
namespace {

Job with_seed(Job job, uint64_t seed) {
  job.seed = seed;
  job.document["seed"] = seed;
  return job;
}

class Trials {
 public:
  Trials(const Job& job, Session& session, int threads, bool draws)
      : job_(job),
        session_(session),
        threads_(threads),
        draws_(draws),
        plan_(
            at_place(job.source, [&] { return Plan(job, session.registry, session.team.size()); })),
        records_(plan_.variants.size()) {}

  void run() {
    for (Index trial = 0; trial < plan_.trials && !interrupted_; ++trial) {
      // Generated data are drawn afresh, since coverage is a share of data sets.
      if (trial == 0 || job_.data.generator) load_and_pool(trial);
      for (size_t k = 0; k < plan_.variants.size() && !interrupted_; ++k) {
        records_[k].push_back(try_variant(plan_.variants[k], trial));
      }
    }
    if (interrupted_) warn("a signal stopped the comparison, so runs are missing");
    if (plan_.trials > 1 && !job_.data.generator && !cuts_at_random()) {
      warn(
          R"(every trial has the same rows in the same shards; "assign": "random" would vary them)");
    }
  }

  Json document(double seconds) const {
    Json runs = Json::array();
    Json summary = Json::array();
    for (const std::vector<Json>& trials : records_) {
      for (const Json& record : trials) runs.push_back(record);
      if (!trials.empty()) summary.push_back(summarise_trials(trials, source_->data->rows()));
    }
    return {{"status", interrupted_ ? "interrupted" : "completed"},
            {"summary", std::move(summary)},
            {"reference", reference_},
            {"runs", std::move(runs)},
            {"trials", plan_.trials},
            {"rows", source_->data->rows()},
            {"ranks", session_.team.size()},
            {"threads", threads_},
            {"seconds", {{"load", load_seconds_}, {"total", seconds}}},
            {"warnings", warnings_},
            {"job", in_schema_order(job_.document)},
            {"format_version", Result::format_version}};
  }

  const Exhibits& exhibits() const { return exhibits_; }

 private:
  // Collective: the work's error if it failed on any rank. The team is then fit to go on.
  std::optional<mf::Error> attempt(const std::function<void()>& work) {
    std::optional<mf::Error> failure;
    try {
      session_.team.together(work);
    } catch (const mf::Error& error) {
      failure = error;
    }
    session_.team.together(
        [&] { interrupted_ = session_.team.sum(session_.interrupted ? 1 : 0) > 0; });
    return failure;
  }

  Result fit(const Job& job, std::vector<Figure>* figures) {
    const Stopwatch clock;
    Loaded loaded(job, session_, *source_, figures != nullptr);
    Result result = solve(job, loaded, session_, threads_, clock);
    if (figures != nullptr && session_.team.rank() == 0) {
      // The rows look the same under every strategy, so only the pooled fit shows them.
      *figures = figures == &exhibits_.pooled ? run_figures(job, loaded, result)
                                              : answer_figures(job, loaded, result);
    }
    return result;
  }

  void load_and_pool(Index trial) {
    const Stopwatch clock;
    yardstick_.reset();
    source_.emplace(with_seed(plan_.source, job_.seed + trial), session_, false);
    load_seconds_ += clock.seconds();
    std::optional<mf::Error> first_failure;
    for (const Job& pooled : plan_.pooled) {
      const auto failure = attempt([&] { pool(with_seed(pooled, job_.seed + trial), trial); });
      if (!failure) return;
      if (!first_failure) first_failure = failure;
    }
    throw mf::Error(*first_failure);
  }

  void pool(const Job& job, Index trial) {
    const Result result = fit(job, draws_ && trial == 0 ? &exhibits_.pooled : nullptr);
    yardstick_.emplace(*source_, result);
    if (!result.finished()) {
      warn(fmt::format("the pooled fit stopped short ({}), so the distances to it are unsure",
                       result.document.value("status", "")));
    }
    if (trial > 0) return;
    for (const Json& warning : result.document["warnings"]) {
      // One shard is this fit's own choice, and no fault of the job.
      const std::string text = warning;
      if (!text.ends_with("ranks are idle")) warn("in the pooled fit, " + text);
    }
    reference_ = {{"strategy", job.strategy.manifest->name}, {"shards", result.document["shards"]}};
    reference_.update(yardstick_->measure(result));
    if (result.estimate.size() <= 10'000) reference_["estimate"] = result.document["estimate"];
  }

  Json try_variant(const Variant& variant, Index trial) {
    const std::optional<Index> count = variant.job.shards.count;
    Json record = {{"strategy", variant.strategy},
                   {"shards", count ? Json(*count) : Json()},
                   {"assign", assignment_name(variant.job)},
                   {"trial", trial},
                   {"seed", job_.seed + trial}};
    if (!variant.misfit.empty()) {
      record.update(Yardstick::unmeasured("unsuitable", variant.misfit));
      return record;
    }
    Json measured;
    const auto failure = attempt([&] {
      const bool shown = draws_ && trial == 0 && is_shown(variant);
      std::vector<Figure> figures;
      const Result result =
          fit(with_seed(variant.job, job_.seed + trial), shown ? &figures : nullptr);
      record["shards"] = result.document["shards"];
      measured = yardstick_->measure(result);
      if (shown) exhibit(variant, result, std::move(figures));
    });
    if (failure) {
      measured = Yardstick::unmeasured(failure->status() == MF_BAD_INPUT ? "unsuitable" : "failed",
                                       failure->what());
    }
    record.update(measured);
    return record;
  }

  // Of many runs, only those on the last cut are drawn.
  bool is_shown(const Variant& variant) const {
    return plan_.variants.size() <= 6 || variant.cut == plan_.variants.back().cut;
  }

  void exhibit(const Variant& variant, const Result& result, std::vector<Figure> figures) {
    const std::string name =
        fmt::format("{}, {}", variant.strategy, counted(result.document["shards"], "shard"));
    exhibits_.histories.push_back({name, result.document["history"]});
    if (figures.empty()) return;
    figures.front().caption = figures.front().title + ". " + figures.front().caption;
    figures.front().title = name;
    exhibits_.variants.push_back(std::move(figures.front()));
  }

  bool cuts_at_random() const {
    return std::ranges::any_of(plan_.variants, [](const Variant& variant) {
      return variant.job.shards.assignment == Assignment::random;
    });
  }

  void warn(const std::string& text) {
    if (std::ranges::find(warnings_, text) == warnings_.end()) warnings_.push_back(text);
  }

  const Job& job_;
  Session& session_;
  int threads_;
  bool draws_;
  Plan plan_;
  std::optional<Loaded> source_;
  std::optional<Yardstick> yardstick_;
  std::vector<std::vector<Json>> records_;  // For each variant, its trials.
  Json reference_;
  Exhibits exhibits_;
  std::vector<std::string> warnings_;
  double load_seconds_ = 0;
  bool interrupted_ = false;
};

}  // namespace

Comparison compare(const Job& job, Session& session, bool with_files) {
  const Stopwatch clock;
  const int threads = session.thread_count();
  Trials trials(job, session, threads, with_files);
  with_threads(threads, [&] { trials.run(); });
  Comparison comparison{trials.document(clock.seconds()), {}};
  if (with_files && session.team.rank() == 0) {
    const Json& document = comparison.document;
    comparison.files = {{"compare.json", format_json(document)},
                        {"runs.csv", records_csv(document["runs"])},
                        {"summary.csv", records_csv(document["summary"])},
                        {"report.html", comparison_page(job.source, document, trials.exhibits())}};
  }
  return comparison;
}

}  // namespace manifork
