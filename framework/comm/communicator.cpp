#include "comm/communicator.hpp"

// CMake defines it, and Boost.MPI does so again with another value.
#undef OMPI_SKIP_MPICXX

#include <algorithm>
#include <boost/mpi/collectives/all_gatherv.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <boost/mpi/nonblocking.hpp>
#include <climits>
#include <cstdlib>

#include "support/error.hpp"

namespace manifork {
namespace {

namespace mpi = boost::mpi;

class InProcess final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<double> /*values*/) override {}
  void broadcast(int /*root*/, Bytes /*bytes*/) override {}

  void all_gather(ConstBytes part, const std::vector<size_t>& /*sizes*/, Bytes all) override {
    std::ranges::copy(part, all.begin());
  }

  void exchange(const std::vector<ConstBytes>& /*outgoing*/,
                const std::vector<Bytes>& /*incoming*/) override {}
};

// MPI counts in int, so longer arrays go in pieces.
template <class T, class Send>
void in_pieces(std::span<T> values, Send send) {
  constexpr size_t longest = size_t{1} << 27U;
  for (size_t first = 0; first < values.size(); first += longest) {
    send(&values[first], static_cast<int>(std::min(longest, values.size() - first)));
  }
}

char* as_chars(std::byte* bytes) { return reinterpret_cast<char*>(bytes); }
const char* as_chars(const std::byte* bytes) { return reinterpret_cast<const char*>(bytes); }

class Mpi final : public Communicator {
 public:
  int rank() const override { return world_.rank(); }
  int size() const override { return world_.size(); }

  void sum(std::span<double> values) override {
    in_pieces(values, [&](double* piece, int count) {
      // Boost's in-place form binds a reference to MPI_IN_PLACE, which is undefined behaviour.
      BOOST_MPI_CHECK_RESULT(MPI_Allreduce,
                             (MPI_IN_PLACE, piece, count, MPI_DOUBLE, MPI_SUM, world_));
    });
  }

  void broadcast(int root, Bytes bytes) override {
    in_pieces(bytes, [&](std::byte* piece, int count) {
      mpi::broadcast(world_, as_chars(piece), count, root);
    });
  }

  void all_gather(ConstBytes part, const std::vector<size_t>& sizes, Bytes all) override {
    if (all.size() > INT_MAX) throw run_error("a gather of {} bytes exceeds 2 GB", all.size());
    if (all.empty()) return;
    const std::vector<int> counts(sizes.begin(), sizes.end());
    const char nothing = 0;  // Boost reads through the pointer even when there is nothing to send.
    mpi::all_gatherv(world_, part.empty() ? &nothing : as_chars(part.data()), as_chars(all.data()),
                     counts);
  }

  void exchange(const std::vector<ConstBytes>& outgoing,
                const std::vector<Bytes>& incoming) override {
    std::vector<mpi::request> requests;
    for (int other = 0; other < size(); ++other) {
      if (other == rank()) continue;
      in_pieces(incoming[other], [&](std::byte* piece, int count) {
        requests.push_back(world_.irecv(other, 0, as_chars(piece), count));
      });
      in_pieces(outgoing[other], [&](const std::byte* piece, int count) {
        requests.push_back(world_.isend(other, 0, as_chars(piece), count));
      });
    }
    mpi::wait_all(requests.begin(), requests.end());
  }

 private:
  mpi::environment environment_{mpi::threading::funneled};
  mpi::communicator world_;
};

// Read before any other thread starts.
const char* variable(const char* name) { return std::getenv(name); }  // NOLINT(concurrency-*)

long announced_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = variable(name)) return std::strtol(value, nullptr, 10);
  }
  return 0;
}

}  // namespace

std::unique_ptr<Communicator> in_process_communicator() { return std::make_unique<InProcess>(); }

std::unique_ptr<Communicator> launched_communicator() {
  const long announced = announced_ranks();
  const bool launched =
      announced > 1 ||
      (announced == 0 && (variable("PMIX_RANK") != nullptr || variable("PMI_RANK") != nullptr));
  if (!launched) return in_process_communicator();
  auto world = std::make_unique<Mpi>();
  if (world->size() < announced) {
    throw input_error(
        "the launcher started {} processes but MPI joins {}, so each would run the whole job; "
        "use the launcher of the MPI library that manifork was built with",
        announced, world->size());
  }
  return world;
}

}  // namespace manifork
