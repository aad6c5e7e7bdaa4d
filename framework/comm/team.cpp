#include "comm/team.hpp"

#include <sched.h>
#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace manifork {
namespace {

// Summed over ranks. A short message rides along, which saves a trip across the network.
enum Slot { failures, out_of_time, interrupted, signature, squared_signature, first_value };
using Opening = std::array<double, 256>;

}  // namespace

void Team::together(const std::function<void()>& work) {
  shared_failure_.reset();
  raised_ = alarm_ = Alarm::none;
  std::optional<mf::Error> failure;
  try {
    mf::call([&](mf_error* error) { return mf::guard(error, work); });
  } catch (const mf::Error& error) {
    failure = error;
  }
  open(Operation::finish, {}, failure ? &*failure : nullptr);
}

bool Team::open(Operation operation, std::span<double> values, const mf::Error* failure) {
  if (shared_failure_) throw mf::Error(*shared_failure_);
  if (size() == 1) {
    if (failure != nullptr) throw mf::Error(*failure);
    alarm_ = std::max(alarm_, raised_);
    return true;
  }
  Opening opening{};
  const bool fits = values.size() <= opening.size() - first_value;
  opening[failures] = failure != nullptr ? 1 : 0;
  opening[out_of_time] = raised_ == Alarm::out_of_time ? 1 : 0;
  opening[interrupted] = raised_ == Alarm::interrupted ? 1 : 0;
  opening[signature] =
      static_cast<double>(values.size() % 127 * 8 + static_cast<size_t>(operation));
  opening[squared_signature] = opening[signature] * opening[signature];
  if (fits) std::ranges::copy(values, opening.begin() + first_value);
  communicator_.sum(opening);

  if (opening[failures] > 0) share_failure(failure);
  // The signatures are all equal exactly when their variance is zero.
  if (size() * opening[squared_signature] != opening[signature] * opening[signature]) {
    shared_failure_ = run_error("the ranks are out of step: they made different collective calls");
    throw mf::Error(*shared_failure_);
  }
  if (opening[out_of_time] > 0) alarm_ = std::max(alarm_, Alarm::out_of_time);
  if (opening[interrupted] > 0) alarm_ = Alarm::interrupted;
  if (fits) std::copy_n(opening.begin() + first_value, values.size(), values.begin());
  return fits;
}

void Team::share_failure(const mf::Error* failure) {
  const std::vector<std::string> reports = gather_texts(
      failure != nullptr ? static_cast<char>(failure->status()) + std::string(failure->what())
                         : "");
  const std::string& first = *std::ranges::find_if_not(reports, &std::string::empty);
  shared_failure_ = mf::Error(first[0], first.substr(1));
  throw mf::Error(*shared_failure_);
}

void Team::sum(std::span<double> values) {
  if (!open(Operation::sum, values)) communicator_.sum(values);
}

Index Team::sum(Index value) {
  auto total = static_cast<double>(value);
  sum({&total, 1});
  return static_cast<Index>(total);
}

void Team::broadcast(int root, std::span<double> values) {
  if (rank() != root) std::ranges::fill(values, 0);
  if (!open(Operation::broadcast, values)) communicator_.broadcast(root, as_writable_bytes(values));
}

std::vector<std::string> Team::all_gather(const std::string& text) {
  open(Operation::gather, {});
  return gather_texts(text);
}

std::vector<size_t> Team::gather_sizes(size_t own) {
  std::vector<double> sizes(size());
  sizes[rank()] = static_cast<double>(own);
  if (!open(Operation::gather, sizes)) communicator_.sum(sizes);
  return {sizes.begin(), sizes.end()};
}

std::vector<std::string> Team::gather_texts(const std::string& text) {
  std::vector<double> lengths(size());
  lengths[rank()] = static_cast<double>(text.size());
  communicator_.sum(lengths);
  const std::vector<size_t> sizes(lengths.begin(), lengths.end());
  std::string all(total(sizes), '\0');
  communicator_.all_gather(as_bytes(std::span(text)), sizes, as_writable_bytes(std::span(all)));
  std::vector<std::string> texts;
  size_t offset = 0;
  for (const size_t length : sizes) {
    texts.push_back(all.substr(offset, length));
    offset += length;
  }
  return texts;
}

size_t Team::total(const std::vector<size_t>& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), size_t{0});
}

int default_threads(Team& team) {
  struct {
    std::array<char, 256> host;
    cpu_set_t cores;
  } place{};
  gethostname(place.host.data(), place.host.size() - 1);
  sched_getaffinity(0, sizeof place.cores, &place.cores);
  const size_t own =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(&place), sizeof place});
  const auto sharing = std::ranges::count(team.all_gather(std::vector{own}), own);
  return std::max(1, tbb::info::default_concurrency() / static_cast<int>(sharing));
}

}  // namespace manifork
