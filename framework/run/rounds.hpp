// Sums, gathers and broadcasts over shards: the one place where rounds and bytes are counted.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "comm/team.hpp"
#include "data/dataset.hpp"
#include "job/job.hpp"
#include "manifork/abi/shards.h"
#include "run/checkpoint.hpp"

namespace manifork {

struct Round {
  double seconds;  // Since solving began.
  Index bytes;
  Json notes = Json::object();
};

class Rounds {
 public:
  using Write = std::function<void(Index shard, mf::VectorSpan message)>;

  // `interrupted` may be set from a signal handler. `checkpoint` may be null.
  Rounds(const Dataset& data, Team& team, const Stop& stop, const std::atomic<bool>& interrupted,
         Checkpoint* checkpoint);
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds() = default;

  const mf_shards* table() const { return &table_; }

  // The rules are in abi/shards.h.
  mf::Vector sum(Index size, const Write& write);
  void gather(Index size, const Write& write, double* messages);
  void broadcast(Index shard, Index size, const Write& write, double* message);

  // A sum whose messages depend only on what `key` stands for, and change nothing. If a checkpoint
  // has its total, they may not be written at all, and `replayed` is set.
  mf::Vector pure_sum(Index size, const Write& write, uint64_t key, bool& replayed);

  // A sum that is not a round, for scoring a finished estimate.
  mf::Vector sum_uncounted(Index size, const Write& write);

  // While one lives, a round beyond the job's budget is refused with MF_STOPPED. That is for
  // strategies and tuning only: a loss's set-up and finish are needed for any answer at all.
  class Budgeted {
   public:
    explicit Budgeted(Rounds& rounds) : rounds_(rounds) { rounds.budgeted_ = true; }
    Budgeted(const Budgeted&) = delete;
    Budgeted& operator=(const Budgeted&) = delete;
    ~Budgeted() { rounds_.budgeted_ = false; }

   private:
    Rounds& rounds_;
  };

  bool has_room() const { return exhausted().empty(); }

  void annotate(Json notes) { history_.back().notes = std::move(notes); }
  const std::vector<Round>& history() const { return history_; }
  Index bytes() const;
  double seconds() const { return clock_.seconds(); }

  // Why a round was refused, as the result's status; empty if none was.
  const std::string& refusal() const { return refusal_; }

 private:
  mf::Vector journalled(mf::Vector total, uint64_t key);
  std::string_view exhausted() const;
  void admit_round();
  void watch_alarms();
  void record_round(Index bytes, bool awaits_answer);

  const Dataset& data_;
  Team& team_;
  Stop stop_;
  const std::atomic<bool>& interrupted_;
  Checkpoint* checkpoint_;
  mf_shards table_;
  Stopwatch clock_;
  Index senders_;
  std::vector<Round> history_;
  bool budgeted_ = false;
  bool awaits_answer_ = false;
  bool after_pure_sum_ = false;
  std::string refusal_;
};

}  // namespace manifork
