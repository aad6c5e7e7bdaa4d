#include "conformance/suite.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/stopwatch.hpp"

namespace manifork::conformance {
namespace {

// Writes the outcome, a space and the message.
[[noreturn]] void be_the_child(int channel, const std::function<void()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a plugin prints must not spoil the report.
  std::string answer = "passed ";
  try {
    work();
  } catch (const Skipped& reason) {
    answer = std::string("skipped ") + reason.what();
  } catch (const std::exception& error) {
    answer = std::string("failed ") + error.what();
  }
  std::fflush(stdout);
  _exit(write(channel, answer.data(), answer.size()) == std::ssize(answer) ? 0 : 1);
}

// All that comes before the channel closes; nothing if time runs out first.
std::optional<std::string> read_answer(int channel, const Stopwatch& clock, double time_limit) {
  std::string answer;
  while (clock.seconds() < time_limit) {
    pollfd waiting{channel, POLLIN, 0};
    if (poll(&waiting, 1, 20) <= 0) continue;
    std::array<char, 4096> part{};
    const ssize_t size = read(channel, part.data(), part.size());
    if (size == 0) return answer;
    if (size > 0) answer.append(part.data(), size);
  }
  return std::nullopt;
}

Verdict isolated(const std::function<void()>& work, double time_limit) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const Stopwatch clock;
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw run_error("cannot start a process: {}", std::strerror(errno));
  if (child == 0) be_the_child(ends[1], work);
  close(ends[1]);
  const std::optional<std::string> answer = read_answer(ends[0], clock, time_limit);
  close(ends[0]);
  if (!answer) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);

  const double seconds = clock.seconds();
  if (!answer) return {"timed_out", fmt::format("no verdict within {} s", time_limit), seconds};
  if (WIFSIGNALED(status)) return {"crashed", strsignal(WTERMSIG(status)), seconds};
  if (answer->empty()) {
    return {"crashed", fmt::format("the process exited with {}", WEXITSTATUS(status)), seconds};
  }
  const size_t space = answer->find(' ');
  return {answer->substr(0, space), answer->substr(space + 1), seconds};
}

}  // namespace

std::string Trial::name() const {
  return check.each_case ? fmt::format("{}/{}", check.name, tried.label) : check.name;
}

std::vector<Trial> trials_of(const Manifest& manifest) {
  const std::vector<Case> cases = cases_of(manifest);
  std::vector<Trial> trials;
  for (const std::vector<Check>& group : {library_checks(), call_checks(), geometry_checks(),
                                          table_checks(), loss_checks(), strategy_checks()}) {
    for (const Check& check : group) {
      const std::string_view name = check.name;
      if (!name.starts_with("library.") && !name.starts_with(manifest.kind)) continue;
      for (size_t i = 0; i < (check.each_case ? cases.size() : 1); ++i) {
        trials.push_back({check, cases[i]});
      }
    }
  }
  return trials;
}

Verdict run_trial(const Registry& installed, const Manifest& manifest, const Trial& trial,
                  uint64_t seed, double time_limit) {
  return isolated([&] { trial.check.run(Subject(installed, manifest, trial.tried, seed)); },
                  time_limit);
}

}  // namespace manifork::conformance
