// The processes of a job, which succeed or fail together.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "manifork/arrays.hpp"
#include "support/error.hpp"

namespace manifork {

// Not zeroed, so memory is taken only as it is written.
template <class T>
using Array = Eigen::Matrix<T, Eigen::Dynamic, 1>;

// Why a run should stop at its next round.
enum class Alarm { none, out_of_time, interrupted };

// Every collective opens with the same small sum, which carries each rank's status. A rank that
// fails anywhere joins that sum, whichever collective the others have reached, and all then throw
// its error.
class Team {
 public:
  explicit Team(Communicator& communicator) : communicator_(communicator) {}

  int rank() const { return communicator_.rank(); }
  int size() const { return communicator_.size(); }

  // Runs work on every rank. If it throws on any, this throws the lowest such rank's error on all.
  void together(const std::function<void()>& work);

  // Only a status exchange: nobody goes on if somebody has failed.
  void agree() { open(Operation::agree, {}); }

  void sum(std::span<double> values);
  void broadcast(int root, std::span<double> values);

  Index sum(Index value);

  // Each rank's values, end to end in rank order.
  template <class T>
  std::vector<T> all_gather(const std::vector<T>& values) {
    const std::vector<size_t> sizes = gather_sizes(values.size() * sizeof(T));
    std::vector<T> all(total(sizes) / sizeof(T));
    agree();
    communicator_.all_gather(as_bytes(std::span(values)), sizes, as_writable_bytes(std::span(all)));
    return all;
  }

  std::vector<std::string> all_gather(const std::string& text);

  // Sends outgoing[r] to rank r, and returns what each rank sent to this one.
  template <class T>
  std::vector<Array<T>> all_to_all(std::vector<Array<T>> outgoing) {
    std::vector<Array<Index>> lengths;
    lengths.reserve(outgoing.size());
    for (const Array<T>& part : outgoing) lengths.push_back(Array<Index>::Constant(1, part.size()));
    std::vector<Array<Index>> incoming_lengths = lengths;
    exchange(lengths, incoming_lengths);
    std::vector<Array<T>> incoming(outgoing.size());
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) incoming[other].resize(incoming_lengths[other][0]);
    }
    exchange(outgoing, incoming);
    incoming[rank()] = std::move(outgoing[rank()]);
    return incoming;
  }

  // An alarm raised on one rank is seen on all after the next collective.
  void raise(Alarm alarm) { raised_ = alarm; }
  Alarm alarm() const { return alarm_; }

 private:
  enum class Operation { agree, sum, broadcast, gather, exchange, finish };

  // Sums `values` too, and returns true, if they fit the opening message.
  bool open(Operation operation, std::span<double> values, const mf::Error* failure = nullptr);
  [[noreturn]] void share_failure(const mf::Error* failure);
  std::vector<size_t> gather_sizes(size_t own);
  std::vector<std::string> gather_texts(const std::string& text);
  static size_t total(const std::vector<size_t>& sizes);

  template <class T>
  void exchange(const std::vector<Array<T>>& outgoing, std::vector<Array<T>>& incoming) {
    std::vector<ConstBytes> sent;
    std::vector<Bytes> received;
    for (int other = 0; other < size(); ++other) {
      sent.push_back(as_bytes(std::span(outgoing[other].data(), outgoing[other].size())));
      received.push_back(
          as_writable_bytes(std::span(incoming[other].data(), incoming[other].size())));
    }
    open(Operation::exchange, {});
    communicator_.exchange(sent, received);
  }

  Communicator& communicator_;
  Alarm raised_ = Alarm::none;
  Alarm alarm_ = Alarm::none;
  std::optional<mf::Error> shared_failure_;
};

// The cores that this process may use, divided among the ranks on its host that may use the same.
int default_threads(Team& team);

}  // namespace manifork
