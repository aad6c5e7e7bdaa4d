// A strategy on the probes, whose optimum is known.
#include "conformance/probes.hpp"
#include "conformance/rehearsal.hpp"
#include "support/threads.hpp"

namespace manifork::conformance {
namespace {

using mf::Vector;

constexpr double optimum_tolerance = 1e-6;

Vector optimum_of(const Sample& sample) {
  const Vector weights =
      sample.weights.size() > 0 ? sample.weights : Vector(Vector::Ones(sample.rows.rows()));
  return sample.rows.transpose().lazyProduct(weights).normalized();
}

Sample cut_into(const Subject& subject, Index shards) {
  Sample sample = sample_for(subject);
  sample.job["shards"] = shards;
  return sample;
}

Result finished_run(const Subject& subject, const Sample& sample) {
  Result result = Rehearsal(subject, sample).run();
  if (!result.finished()) {
    throw run_error("the run ends as {}: {}", result.document.value("status", ""),
                    result.document.value("message", ""));
  }
  expect("the estimate is on the manifold", difference(result.estimate.norm(), 1));
  return result;
}

void one_shard(const Subject& subject) {
  const Sample sample = cut_into(subject, 1);
  expect("with one shard, the estimate = the optimum",
         difference(finished_run(subject, sample).estimate, optimum_of(sample)), optimum_tolerance);
}

// Two tiny shards from the first cluster, and the second cluster in three unequal ones. Most rows
// and most shards are in the second, so a weighted mean and a median both end there.
void unequal_shards(const Subject& subject) {
  Sample sample = sample_for(subject);
  sample.rows = sample.rows.middleRows(cluster_rows - 4, cluster_rows + 4).eval();
  sample.shards.setConstant(sample.rows.rows(), 4);
  sample.shards.head(24) << 0, 0, 1, 1, Vector::Constant(8, 2), Vector::Constant(12, 3);
  const Result result = finished_run(subject, sample);
  const double error = (result.estimate - optimum_of(sample)).norm();
  if (result.document["status"] == "converged") {
    expect("with unequal shards, a converged estimate = the optimum", error, optimum_tolerance);
  } else {
    // A plain average of the shards would miss by about 0.18.
    expect("shards with 9% of the rows leave the estimate near the optimum", error, 0.12);
  }
}

void empty_shards(const Subject& subject) {
  const Sample full = cut_into(subject, 3);
  Sample padded = cut_into(subject, 5);
  // Shards 0 and 4 hold rows of no weight.
  padded.rows.resize(5 * cluster_rows, full.rows.cols());
  padded.rows << full.rows.bottomRows(cluster_rows), full.rows, full.rows.topRows(cluster_rows);
  padded.weights.setZero(padded.rows.rows());
  padded.weights.segment(cluster_rows, full.rows.rows()).setOnes();
  expect("shards of no weight leave the estimate as it is",
         difference(finished_run(subject, padded).estimate, finished_run(subject, full).estimate),
         optimum_tolerance);
}

void determinism(const Subject& subject) {
  const Sample sample = cut_into(subject, 6);
  std::vector<Vector> estimates;
  for (const int threads : {1, 1, 3}) {
    with_threads(threads, [&] { estimates.push_back(Rehearsal(subject, sample).run().estimate); });
  }
  expect("two runs give the same bits", difference(estimates[1], estimates[0]), 0);
  expect("1 and 3 threads give the same bits", difference(estimates[2], estimates[0]), 0);
}

void failing_loss(const Subject& subject) {
  Sample sample = cut_into(subject, 3);
  sample.job["loss"]["failing_shard"] = 1;
  try {
    Rehearsal(subject, sample).run();
  } catch (const mf::Error& error) {
    if (std::string_view(error.what()).find(probe_failure) != std::string_view::npos) return;
    throw run_error("the loss's error is passed on: found '{}' in its place", error.what());
  }
  throw run_error("the loss's error is passed on: the strategy carried on without it");
}

void cancellation(const Subject& subject) {
  bool refused = false;
  for (const Index rounds : {0, 1, 2, 3}) {
    Sample sample = cut_into(subject, 3);
    if (rounds > 0) sample.job["stop"] = {{"max_rounds", rounds}};
    Rehearsal rehearsal(subject, sample);
    if (rounds == 0) rehearsal.interrupt();
    const std::string status = rehearsal.run().document["status"];
    if (rehearsal.refusal().empty()) continue;
    refused = true;
    if (status != rehearsal.refusal()) {
      throw run_error("MF_STOPPED is passed on: after {}, the strategy reported {}",
                      rehearsal.refusal(), status);
    }
  }
  if (!refused) throw Skipped("it needs one round only");
}

}  // namespace

std::vector<Check> strategy_checks() {
  return {{"strategy.one_shard", &one_shard},       {"strategy.unequal_shards", &unequal_shards},
          {"strategy.empty_shards", &empty_shards}, {"strategy.determinism", &determinism},
          {"strategy.failing_loss", &failing_loss}, {"strategy.cancellation", &cancellation}};
}

}  // namespace manifork::conformance
