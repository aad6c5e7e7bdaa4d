// Moves bytes among the processes of a job.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace manifork {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Every call is collective. Use it through a Team, which keeps failures from hanging the job.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual void sum(std::span<double> values) = 0;
  virtual void broadcast(int root, Bytes bytes) = 0;

  // `all` is the parts end to end; `sizes` has the bytes of each.
  virtual void all_gather(ConstBytes part, const std::vector<size_t>& sizes, Bytes all) = 0;

  // Sends outgoing[r] to rank r, and fills incoming[r] from it. A rank's own entries are ignored.
  virtual void exchange(const std::vector<ConstBytes>& outgoing,
                        const std::vector<Bytes>& incoming) = 0;
};

// This process alone.
std::unique_ptr<Communicator> in_process_communicator();

// MPI's world if a launcher such as mpirun or srun started this process; else this process alone,
// and MPI is not started.
std::unique_ptr<Communicator> launched_communicator();

}  // namespace manifork
