// A loss plugin with this rank's shards prepared.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/dataset.hpp"
#include "manifork/abi/loss_options.h"
#include "manifork/evaluation.hpp"
#include "plugins/loader.hpp"

namespace manifork {

// Rows as the plugin prepared them.
struct Prepared {
  std::unique_ptr<void, void (*)(void*)> data{nullptr, nullptr};
  double weight = 0;
};

class ShardedLoss {
 public:
  ShardedLoss(Loader& loader, const Choice& choice, Report& report, const Dataset& data);

  // Lets the plugin check and prepare each local shard.
  void prepare_shards();
  Prepared prepare(const mf_rows& rows) const;

  // Runs one of the plugin's phases if it has it. space() may be asked for after set_up.
  void set_up(const mf_workshop& workshop);
  void tune(const mf_workshop& workshop);
  void finish(const mf_workshop& workshop, mf::VectorView point,
              std::optional<mf::Evaluation> pooled);

  const Manifest& manifest() const { return context_.library().manifest(); }
  const Dataset& data() const { return data_; }
  const mf::Manifold& space() const { return *space_; }
  uint64_t seed() const { return context_.table()->seed; }
  mf_interface find(const char* table) const {
    return {context_.library().find(table), self_.get()};
  }

  // nullptr unless the shard is local and has weight.
  const Prepared* find_shard(Index shard) const;
  const Prepared& shard(Index shard) const;

  // The plugin's own object for such a shard, or nullptr.
  void* plugin_shard(Index shard) const;

  // Weighted means that add up over shards; of infinite value outside the loss's domain.
  mf::Evaluation terms(const Prepared& rows, mf::VectorView point) const;
  Index extra_size() const;

  // Turns terms into the loss. The guide sees a pooled one.
  void complete(mf::VectorView point, bool pooled, mf::Evaluation& at) const;

  // The loss of some rows alone.
  mf::Evaluation evaluate(const Prepared& rows, mf::VectorView point) const;

  // 0 if the loss's start needs no summary.
  Index summary_size() const;
  void summarise(const Prepared& rows, mf::VectorSpan summary) const;

  // The loss's start, or a random point if it has none.
  mf::Vector start(mf::VectorView summary) const;
  mf::Vector start(const Prepared& rows) const;

 private:
  const Dataset& data_;
  PluginContext context_;
  const mf_loss_table& table_;
  const mf_start_table* start_;
  const mf_completion_table* completion_;
  const mf_guide_table* guide_;
  const mf_phases_table* phases_;
  std::unique_ptr<void, void (*)(void*)> self_{nullptr, nullptr};
  std::optional<mf::Manifold> space_;
  std::vector<Prepared> shards_;
};

}  // namespace manifork
