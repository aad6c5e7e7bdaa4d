// A loss plugin with this rank's shards prepared.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/dataset.hpp"
#include "manifork/evaluation.hpp"
#include "plugins/loader.hpp"

namespace manifork {

class ShardedLoss {
 public:
  ShardedLoss(Loader& loader, const Choice& choice, Report& report, const Dataset& data);

  // Lets the plugin check and prepare each local shard.
  void prepare();

  const mf::Manifold& space() const { return *space_; }

  // The weighted mean over a local shard; of infinite value outside the loss's domain.
  mf::Evaluation evaluate(Index shard, mf::VectorView point) const;

  // 0 if the loss offers no start.
  Index summary_size() const;
  void summarise(Index shard, mf::VectorSpan summary) const;

  // The loss's start for a summary, or a random point if it has none.
  mf::Vector start(mf::VectorView summary) const;

 private:
  using Owned = std::unique_ptr<void, void (*)(void*)>;

  const void* prepared(Index shard) const;

  // Runs work on a shard, and names the file and line of a row that it refuses.
  void on_shard(Index shard, const std::function<void()>& work) const;

  const Dataset& data_;
  PluginContext context_;
  const mf_loss_table& table_;
  const mf_start_table* start_;
  Owned self_{nullptr, nullptr};
  std::optional<mf::Manifold> space_;
  std::vector<Owned> shards_;
};

}  // namespace manifork
