#include "run/rounds.hpp"

#include <algorithm>

#include "manifork/host.hpp"

namespace manifork {
namespace {

constexpr Index number_bytes = sizeof(double);

Rounds& rounds_of(void* self) { return *static_cast<Rounds*>(self); }

Rounds::Write writer(mf_message_fn write, void* user) {
  return [=](Index shard, mf::VectorSpan message) { mf::call(write, user, shard, message.data()); };
}

mf_status sum_for_plugin(void* self, int64_t size, mf_message_fn write, void* user, double* total,
                         mf_error* error) {
  return mf::guard(
      error, [&] { mf::VectorSpan(total, size) = rounds_of(self).sum(size, writer(write, user)); });
}

mf_status pure_sum_for_plugin(void* self, int64_t input_count, const double* inputs, int64_t size,
                              mf_message_fn write, void* user, double* total, mf_error* error) {
  return mf::guard(error, [&] {
    bool replayed = false;
    mf::VectorSpan(total, size) = rounds_of(self).pure_sum(
        size, writer(write, user), hash_numbers(inputs, input_count), replayed);
  });
}

mf_status gather_for_plugin(void* self, int64_t size, mf_message_fn write, void* user,
                            double* messages, mf_error* error) {
  return mf::guard(error, [&] { rounds_of(self).gather(size, writer(write, user), messages); });
}

mf_status broadcast_for_plugin(void* self, int64_t shard, int64_t size, mf_message_fn write,
                               void* user, double* message, mf_error* error) {
  return mf::guard(error,
                   [&] { rounds_of(self).broadcast(shard, size, writer(write, user), message); });
}

}  // namespace

Rounds::Rounds(const Dataset& data, Team& team, const Stop& stop,
               const std::atomic<bool>& interrupted, Checkpoint* checkpoint)
    : data_(data),
      team_(team),
      stop_(stop),
      interrupted_(interrupted),
      checkpoint_(checkpoint),
      table_{sizeof(mf_shards),
             this,
             data.shard_count(),
             data.shard_rows().data(),
             data.shard_shares().data(),
             data.total_weight(),
             &sum_for_plugin,
             &gather_for_plugin,
             &broadcast_for_plugin,
             &pure_sum_for_plugin},
      senders_(std::ranges::count_if(data.shard_shares(), [](double share) { return share > 0; })) {
}

// Writing a message may change its shard, so that is done even on resuming.
mf::Vector Rounds::sum(Index size, const Write& write) {
  admit_round();
  mf::Vector total = journalled(sum_uncounted(size, write), 0);
  record_round(senders_ * size * number_bytes, true);
  return total;
}

mf::Vector Rounds::pure_sum(Index size, const Write& write, uint64_t key, bool& replayed) {
  admit_round();
  // Another release, or another step of tuning, may mean another loss by the same key. So the
  // first of each run of pure sums is computed, and vouches for the rest.
  std::optional<mf::Vector> total;
  if (after_pure_sum_ && checkpoint_ != nullptr && checkpoint_->replaying()) {
    watch_alarms();
    total = checkpoint_->replay(key, size, nullptr);
  }
  replayed = total.has_value();
  if (!replayed) total = journalled(sum_uncounted(size, write), key);
  record_round(senders_ * size * number_bytes, true);
  after_pure_sum_ = true;
  return std::move(*total);
}

// The journal's total is preferred, because another number of ranks rounds differently.
mf::Vector Rounds::journalled(mf::Vector total, uint64_t key) {
  if (checkpoint_ == nullptr) return total;
  if (auto saved = checkpoint_->replay(key, total.size(), &total)) return std::move(*saved);
  checkpoint_->record(key, total);
  return total;
}

mf::Vector Rounds::sum_uncounted(Index size, const Write& write) {
  mf::Vector total = mf::parallel_sum(data_.local_count(), 1, size,
                                      [&](Index local, Index, const mf::VectorSpan& message) {
                                        const Index shard = data_.first_local() + local;
                                        if (data_.shard_shares()[shard] > 0) write(shard, message);
                                      });
  watch_alarms();
  team_.sum({total.data(), static_cast<size_t>(size)});
  return total;
}

void Rounds::gather(Index size, const Write& write, double* messages) {
  admit_round();
  mf::parallel_for(data_.local_count(), [&](Index local) {
    const Index shard = data_.first_local() + local;
    std::fill_n(messages + shard * size, size, 0.0);
    if (data_.shard_shares()[shard] > 0) write(shard, {messages + shard * size, size});
  });
  watch_alarms();
  if (team_.size() == 1) {
    team_.agree();
  } else {
    const double* own = messages + data_.first_local() * size;
    std::ranges::copy(team_.all_gather(std::vector(own, own + data_.local_count() * size)),
                      messages);
  }
  record_round(senders_ * size * number_bytes, true);
}

void Rounds::broadcast(Index shard, Index size, const Write& write, double* message) {
  if (shard < 0 || shard >= data_.shard_count() || data_.shard_shares()[shard] == 0) {
    throw run_error("a plugin asked for a broadcast from shard {}, which has no data", shard);
  }
  if (!awaits_answer_) admit_round();
  std::fill_n(message, size, 0.0);
  if (data_.holder(shard) == team_.rank()) write(shard, {message, size});
  watch_alarms();
  team_.broadcast(data_.holder(shard), {message, static_cast<size_t>(size)});
  if (std::exchange(awaits_answer_, false)) {
    history_.back().bytes += size * number_bytes;
  } else {
    record_round(size * number_bytes, false);
  }
}

Index Rounds::bytes() const {
  Index total = 0;
  for (const Round& round : history_) total += round.bytes;
  return total;
}

// Decides from what all ranks have agreed on, so that all decide alike.
std::string_view Rounds::exhausted() const {
  if (team_.alarm() == Alarm::interrupted) return "interrupted";
  if (team_.alarm() == Alarm::out_of_time) return "max_seconds";
  return std::ssize(history_) >= stop_.max_rounds ? "max_rounds" : "";
}

void Rounds::admit_round() {
  if (!budgeted_ || has_room()) return;
  refusal_ = exhausted();
  try {
    if (checkpoint_ != nullptr) checkpoint_->save();
  } catch (const mf::Error&) {  // The best point matters more. Saving it will report a full disk.
  }
  throw mf::Error(MF_STOPPED,
                  fmt::format("the run stopped ({}) before it had an answer", refusal_));
}

void Rounds::watch_alarms() {
  data_.check_reads();
  if (interrupted_) {
    team_.raise(Alarm::interrupted);
  } else if (seconds() > stop_.max_seconds) {
    team_.raise(Alarm::out_of_time);
  }
}

void Rounds::record_round(Index bytes, bool awaits_answer) {
  history_.push_back({seconds(), bytes});
  awaits_answer_ = awaits_answer;
  after_pure_sum_ = false;
}

}  // namespace manifork
