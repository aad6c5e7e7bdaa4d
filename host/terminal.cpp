#include "terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>

#include "support/text.hpp"

namespace manifork {
namespace {

using namespace std::chrono_literals;

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void draw_until_stopped(const std::stop_token& stop, const Progress& progress) {
  constexpr const char* clear_line = "\r\x1b[K";
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  bool drawn = false;
  while (
      !pause.wait_for(lock, stop, drawn ? 100ms : 300ms, [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    const std::string line = fmt::format("{:.1f} s  {}", elapsed.count(), progress.text());
    std::fputs((clear_line + line.substr(0, terminal_width() - 1)).c_str(), stderr);
    drawn = true;
  }
  if (drawn) std::fputs(clear_line, stderr);
}

}  // namespace

ProgressLine::ProgressLine(const Progress& progress, bool wanted) {
  if (wanted && isatty(STDERR_FILENO) != 0) {
    thread_ = std::jthread(&draw_until_stopped, std::cref(progress));
  }
}

std::string summarise(const Result& result) {
  const Json& document = result.document;
  std::string text =
      fmt::format("{} after {} in {:.2g} s, on {} in {}", document.value("status", ""),
                  counted(document["rounds"], "round"), document["seconds"].value("total", 0.0),
                  counted(document["rows"], "row"), counted(document["shards"], "shard"));
  if (document["rows_dropped"] != 0) {
    text += fmt::format(" ({} dropped)", document["rows_dropped"].dump());
  }
  if (!result.finished()) text += "\n" + printable(document.value("message", ""));

  if (document.contains("groups")) {
    text += "\nestimates for " + counted(std::ssize(document["groups"]), "group");
  } else {
    const Index shown = result.estimate.size() <= 9 ? result.estimate.size() : 6;
    text += fmt::format("\nestimate  {:.7g}",
                        fmt::join(result.estimate.data(), result.estimate.data() + shown, ", "));
    if (shown < result.estimate.size()) {
      text += fmt::format(", ... ({} numbers)", result.estimate.size());
    }
  }
  const auto add_figure = [&](const std::string& name, const Json& value) {
    if (!value.is_number() || std::isnan(value.get<double>())) return;
    text += fmt::format("\n{:9} {:.7g}", printable(name), value.get<double>());
  };
  add_figure("loss", document["loss"]);
  if (document.contains("uncertainty"))
    add_figure("radius", document["uncertainty"].value("radius", Json()));
  for (const auto& metric : document["metrics"].items()) add_figure(metric.key(), metric.value());
  text += "\n";
  for (const Json& warning : document["warnings"]) {
    text += fmt::format("warning: {}\n", printable(warning.get<std::string>()));
  }
  return text;
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t k = 0; k < row.size(); ++k)
      widths[k] = std::max(widths[k], printable(row[k]).size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += fmt::format("{:<{}}", printable(row.front()), widths.front());
    for (size_t k = 1; k + 1 < row.size(); ++k) {
      text += fmt::format("  {:>{}}", printable(row[k]), widths[k]);
    }
    text += "  " + printable(row.back()) + "\n";
  }
  return text;
}

}  // namespace manifork
