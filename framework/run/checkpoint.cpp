#include "run/checkpoint.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "manifork/host.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace manifork {
namespace {

constexpr size_t word = sizeof(uint64_t);

// What must stay the same. Budgets may be raised, files are judged by what they hold, and the
// number of shards is stored on its own.
Json lasting_keys(Json job) {
  job.erase("$schema");
  job.erase("compare");
  job["stop"].erase("max_rounds");
  job["stop"].erase("max_seconds");
  job["data"].erase("path");
  if (job.contains("test")) job["test"].erase("path");
  Json& shards = job["shards"];
  if (shards.is_object()) shards.erase("count");
  if (!shards.is_object() || shards == Json{{"assign", "contiguous"}} ||
      shards == Json{{"assign", "files"}}) {
    job.erase("shards");
  }
  return job;
}

// A saved job with the defaults of this release filled in, so that a new key is no change.
Json completed(Json saved, const Job& job, const Registry& registry) {
  try {
    for (const char* key : {"data", "test"}) {
      if (saved.contains(key) && job.document.contains(key) && job.document[key].contains("path")) {
        saved[key]["path"] = job.document[key]["path"];
      }
    }
    JobArrays arrays{job.data.request.arrays, {}};
    if (job.test) arrays.test = job.test->request.arrays;
    return lasting_keys(Job(saved, "", registry, arrays).document);
  } catch (const std::exception&) {
    return saved;  // It is no job that could run now, so it differs.
  }
}

// "loss.lambda", or nothing if they are the same.
std::optional<std::string> first_change(const Json& before, const Json& now) {
  const Json changes = Json::diff(before, now);
  if (changes.empty()) return std::nullopt;
  std::string key = changes[0]["path"];
  std::ranges::replace(key, '/', '.');
  return key.erase(0, 1);
}

uint64_t hash_rows(const mf_rows& rows, const Table& table, Index first) {
  const Index step = std::max<Index>(1, 16384 / std::max<Index>(rows.width, 1));
  std::vector<uint64_t> parts((rows.count + step - 1) / step);
  mf::parallel_for(std::ssize(parts), [&](Index part) {
    const Index row = part * step;
    const Index count = std::min(step, rows.count - row);
    mf::Vector scratch(count * rows.width);
    uint64_t hash = hash_numbers(rows.read(rows.self, row, count, scratch.data()), scratch.size());
    if (rows.weights != nullptr) hash = mf::mix(hash) ^ hash_numbers(rows.weights + row, count);
    for (const Labels& labels : table.labels) {
      scratch = labels.codes.segment(first + row, count).cast<double>();
      hash = mf::mix(hash) ^ hash_numbers(scratch.data(), count);
    }
    parts[part] = hash;
  });
  uint64_t hash = rows.shard;
  for (const uint64_t part : parts) hash = mf::mix(hash + part);
  return hash;
}

// As the same terms give when other ranks add them. Unknown values are NaN in both.
bool equal_to_rounding(mf::VectorView saved, mf::VectorView fresh) {
  double scale = 0;
  for (const double value : fresh) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  return std::ranges::equal(saved, fresh, [&](double a, double b) {
    return a == b || std::abs(a - b) <= 1e-10 * scale || (std::isnan(a) && std::isnan(b));
  });
}

// The first line of the file, and where its records start.
std::pair<Json, size_t> read_header(const FileBytes& file, const std::filesystem::path& path) {
  const size_t end = file.view().find('\n');
  Json header = Json::object();
  try {
    if (end != std::string_view::npos) header.update(parse_json(file.view().substr(0, end)));
  } catch (const std::exception&) {  // Reported below, in the file's own terms.
  }
  const Json version = header["format_version"];
  if (version.is_number() && version > Checkpoint::format_version) {
    throw input_error("{}: expected a checkpoint of format version up to {}, found {}",
                      path.string(), Checkpoint::format_version, version.dump());
  }
  const Json shards = header["shards"];
  if (!version.is_number() || !shards.is_number_unsigned() || shards.get<Index>() < 1 ||
      shards.get<Index>() > limits::shards || !header["job"].is_object()) {
    throw input_error("{}: expected a checkpoint, found a damaged file; run without --resume",
                      path.string());
  }
  return {std::move(header), end + 1};
}

}  // namespace

uint64_t hash_numbers(const double* values, Index count) {
  // Four chains, so that the multiplications overlap.
  std::array<uint64_t, 4> chains{1, 2, 3, 4};
  for (Index i = 0; i < count; i += 4) {
    for (Index k = 0; k < 4 && i + k < count; ++k) {
      chains[k] =
          std::rotl((chains[k] ^ std::bit_cast<uint64_t>(values[i + k])) * 0x9e3779b97f4a7c15U, 29);
    }
  }
  uint64_t hash = count;
  for (const uint64_t chain : chains) hash = mf::mix(hash + chain);
  return hash;
}

uint64_t fingerprint(const Dataset& data, Team& team) {
  uint64_t own = 0;
  Index first = 0;
  for (Index shard = data.first_local(); shard < data.first_local() + data.local_count(); ++shard) {
    own += hash_rows(data.local_rows(shard), data.table(), first);
    first += data.local_rows(shard).count;
  }
  uint64_t hash = 0;
  for (const uint64_t part : team.all_gather(std::vector{own})) hash += part;
  for (const Labels& labels : data.table().labels) {
    for (const std::string& name : labels.names) {
      for (const char letter : name + '\0')
        hash = mf::mix(hash + static_cast<unsigned char>(letter));
    }
  }
  return hash;
}

Checkpoint::Checkpoint(const Job& job, const Dataset& data, const Dataset* test, Session& session)
    : team_(session.team), path_(session.folder / file_name) {
  const auto alone = in_process_communicator();
  Team each(*alone);
  const uint64_t contents =
      fingerprint(data, team_) + (test != nullptr ? mf::mix(fingerprint(*test, each)) : 0);
  const Json identity = {{"format_version", format_version},
                         {"shards", data.shard_count()},
                         {"data", fmt::format("{:016x}", contents)},
                         {"job", lasting_keys(job.document)}};
  header_ = identity.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  if (session.resume && team_.rank() == 0 && exists(path_)) {
    journal_.emplace(path_);
    auto [saved, body] = read_header(*journal_, path_);
    const Json before = completed(saved["job"], job, session.registry);
    // Through text, as the saved one has gone.
    const Json now = parse_json(header_);
    std::optional<std::string> change = first_change(before, now["job"]);
    if (!change && job.shards.count && saved["shards"] != now["shards"]) change = "shards";
    if (change) {
      throw input_error(
          "{}: the job has changed since this checkpoint, at {}; run it without --resume",
          path_.string(), in_quotes(*change));
    }
    if (saved["data"] != now["data"] || saved["shards"] != now["shards"]) {
      throw input_error("{}: the data have changed since this checkpoint; run without --resume",
                        path_.string());
    }
    saved_bytes_ = body;
  }
  replaying_ = team_.sum(journal_ ? 1 : 0) > 0;
}

std::optional<Index> Checkpoint::resumed_shards(const Session& session) {
  if (!session.resume) return std::nullopt;
  const std::filesystem::path path = session.folder / file_name;
  Index shards = 0;
  if (session.team.rank() == 0 && exists(path))
    shards = read_header(FileBytes(path), path).first["shards"];
  shards = session.team.sum(shards);
  return shards > 0 ? std::optional(shards) : std::nullopt;
}

std::optional<mf::Vector> Checkpoint::replay(uint64_t key, Index size, const mf::Vector* fresh) {
  if (!replaying_) return std::nullopt;
  mf::Vector found = mf::Vector::Zero(size + 1);  // The totals, then whether they were found.
  const size_t length = (size + 3) * word;
  if (journal_ && journal_->view().size() - saved_bytes_ >= length) {
    const std::string_view bytes = journal_->view().substr(saved_bytes_, length);
    std::memcpy(found.data(), bytes.data() + 2 * word, size * word);
    if (bytes == pack(key, found.head(size)) &&
        (fresh == nullptr || equal_to_rounding(found.head(size), *fresh))) {
      found[size] = 1;
      saved_bytes_ += length;
    }
    journal_->release(bytes);
  }
  team_.broadcast(0, {found.data(), static_cast<size_t>(found.size())});
  replaying_ = found[size] != 0;
  if (!replaying_) {
    journal_.reset();
    return std::nullopt;
  }
  ++replayed_;
  return found.head(size);
}

std::string Checkpoint::pack(uint64_t key, mf::VectorView total) {
  const std::array<uint64_t, 3> words{key, static_cast<uint64_t>(total.size()),
                                      hash_numbers(total.data(), total.size())};
  std::string bytes(reinterpret_cast<const char*>(words.data()), 2 * word);
  bytes.append(reinterpret_cast<const char*>(total.data()), total.size() * word);
  return bytes.append(reinterpret_cast<const char*>(&words[2]), word);
}

void Checkpoint::record(uint64_t key, const mf::Vector& total) {
  if (team_.rank() != 0) return;
  unsaved_ += pack(key, total);
  if (since_saved_.seconds() > interval || unsaved_.size() > size_t{64} << 20U) save();
}

void Checkpoint::save() {
  if (team_.rank() != 0 || unsaved_.empty()) return;
  if (saved_bytes_ == 0) {
    AtomicFile file(path_);
    file.write(header_);
    file.commit();
    saved_bytes_ = header_.size();
  }
  // Not synced: the checksums tell what reached the disk, and losing the rest costs only time.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path_.c_str(), "ab"),
                                                             &std::fclose);
  if (!file || ftruncate(fileno(file.get()), static_cast<off_t>(saved_bytes_)) != 0 ||
      std::fwrite(unsaved_.data(), 1, unsaved_.size(), file.get()) != unsaved_.size() ||
      std::fflush(file.get()) != 0) {
    throw run_error("{}: cannot write the checkpoint: {}", path_.string(),
                    std::generic_category().message(errno));
  }
  saved_bytes_ += std::exchange(unsaved_, {}).size();
  since_saved_ = {};
}

}  // namespace manifork
