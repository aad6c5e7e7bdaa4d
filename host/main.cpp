#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <memory>

#include "command.hpp"
#include "support/text.hpp"

int main(int argc, char** argv) {
  using namespace manifork;
  // Each round makes and frees the same large vectors; fresh pages for them would cost more than
  // the arithmetic does.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);

  // A limit on the size of files is then an error with a message, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);

  // Outside the try block: MPI aborts, and loses the message, if an exception unwinds it.
  std::unique_ptr<Communicator> communicator;
  try {
    communicator = launched_communicator();
    Team team(*communicator);
    ExitStatus status = failed;
    team.together([&] { status = execute(argc, argv, team); });
    return status;
  } catch (const std::exception& error) {
    if (!communicator || communicator->rank() == 0) {
      std::fprintf(stderr, "manifork: %s\n", printable(error.what()).c_str());
    }
    const auto* known = dynamic_cast<const mf::Error*>(&error);
    if (known != nullptr && known->status() == MF_STOPPED) return stopped_short;
    return known != nullptr && known->status() == MF_BAD_INPUT ? wrong_input : failed;
  }
}
