// A job's plugins and data, loaded in the order in which their errors are cheapest to find.
#pragma once

#include <memory>
#include <optional>

#include "data/generator.hpp"
#include "job/job.hpp"
#include "run/checkpoint.hpp"
#include "run/model.hpp"
#include "run/session.hpp"
#include "run/sharded_loss.hpp"

namespace manifork {

struct Loaded {
  // Collective.
  Loaded(const Job& job, Session& session, bool first_rows_only);

  // Collective. The rows of `source`, which has not been fitted, in this job's shards and with no
  // reading. `draws` tells the plugins that their figures are wanted.
  Loaded(const Job& job, Session& session, const Loaded& source, bool draws);

  // The generator's true point, in the data's layout; empty if there is none.
  mf::Vector true_point() const;

  Loader loader;
  Report report;
  std::optional<PluginContext> strategy;
  std::optional<Generator> generator;
  std::optional<Generator> test_generator;
  std::optional<Dataset> data;
  std::shared_ptr<Dataset> test;
  Json truth;  // Null unless the data are generated.
  std::optional<Checkpoint> checkpoint;
  std::unique_ptr<Model> earlier;  // For a loss that takes its start from a model.
  std::optional<ShardedLoss> loss;

 private:
  void load_plugins(const Job& job, bool draws);
  void create_loss(const Job& job);
};

// The job's start as a point of the space; none if it has none, or if the loss reads its own.
std::optional<mf::Vector> given_start(const Job& job, const mf::Manifold& space);

}  // namespace manifork
