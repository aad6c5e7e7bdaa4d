// Lets a run that was stopped or killed go on where it was.
//
// A run is a deterministic function of its job and of the totals of its rounds. So the checkpoint
// is a journal of those totals, and resuming runs the job again with each taken from the journal
// while it lasts. That restores any strategy and any loss, tuning included, on any number of ranks,
// and no plugin has to save itself. If a later release takes other steps, the journal stops
// matching there, and the run goes on by computing.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "data/dataset.hpp"
#include "job/job.hpp"
#include "run/session.hpp"
#include "support/files.hpp"
#include "support/stopwatch.hpp"

namespace manifork {

// The file is a line of JSON that identifies the job and the data, then a record for each round:
// the key, the size, the totals and a checksum, as little-endian 64-bit words. It is created whole
// and then only appended to, and a record that was cut short is ignored.
class Checkpoint {
 public:
  static constexpr int format_version = 1;
  static constexpr const char* file_name = "checkpoint.bin";

  // Collective. If the session resumes, the checkpoint must be of this job and these data.
  Checkpoint(const Job& job, const Dataset& data, const Dataset* test, Session& session);

  // Collective: the number of shards that the checkpoint to be resumed was made with.
  static std::optional<Index> resumed_shards(const Session& session);

  // Collective: the next total, if the journal has one of this size under this key. Once it has
  // not, the rest of the journal is dropped. Where the total has been computed again, as `fresh`,
  // the journal's must agree with it.
  std::optional<mf::Vector> replay(uint64_t key, Index size, const mf::Vector* fresh);
  bool replaying() const { return replaying_; }

  // Saves too, a few times a second, so a short run writes nothing.
  void record(uint64_t key, const mf::Vector& total);
  void save();

  Index rounds_replayed() const { return replayed_; }

 private:
  static constexpr double interval = 0.1;  // Seconds.

  static std::string pack(uint64_t key, mf::VectorView total);

  Team& team_;
  std::filesystem::path path_;
  std::string header_;
  bool replaying_ = false;
  Index replayed_ = 0;
  // On rank 0.
  std::optional<FileBytes> journal_;
  size_t saved_bytes_ = 0;
  std::string unsaved_;
  Stopwatch since_saved_;
};

// Collective: a hash of every shard's rows, which does not depend on the ranks.
uint64_t fingerprint(const Dataset& data, Team& team);

uint64_t hash_numbers(const double* values, Index count);

}  // namespace manifork
