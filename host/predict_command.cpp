// manifork predict.
#include <unistd.h>

#include "command.hpp"
#include "run/predict.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace manifork {
namespace {

Json data_keys(const std::vector<std::string>& overrides) {
  Json settings = Json::object();
  for (const std::string& setting : overrides) {
    if (!setting.starts_with("data.")) {
      throw input_error("--set: expected a key of data, found {}", in_quotes(setting));
    }
    apply_override(settings, setting);
  }
  return settings.value("data", Json::object());
}

Action declare_predict(CLI::App& options) {
  const auto request = std::make_shared<PredictionRequest>();
  const auto overrides = std::make_shared<std::vector<std::string>>();
  const auto* folder = options.add_option("DIR", "The --out folder of a run")->required();
  const auto* rows = options.add_option("FILE", "The rows; with --top, the same as --given");
  options.add_option("--top", request->top, "List each user's N best unseen items")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  const auto* given = options.add_option("--given", "Ratings by new users, taken in with no refit")
                          ->type_name("FILE");
  options.add_option("--set", *overrides, "How to read the files: data.id=name")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_threads_option(options);
  return [=](Session& session) {
    request->folder = folder->as<std::string>();
    request->rows = rows->as<std::string>();
    request->given = given->as<std::string>();
    if (request->top > 0 && request->given.empty()) std::swap(request->rows, request->given);
    if (request->rows.empty() == (request->top == 0)) {
      throw input_error("predict: expected either a FILE of rows or --top N");
    }
    request->keys = data_keys(*overrides);
    const ProgressLine line(session.progress,
                            session.team.rank() == 0 && isatty(STDOUT_FILENO) == 0);
    predict(*request, session, [&](std::string_view text) { print(session, stdout, text); });
    return finished;
  };
}

[[maybe_unused]] const bool has_predict = Command::add(
    30, {"predict", "Apply a saved result to new rows, and print CSV", &declare_predict});

}  // namespace
}  // namespace manifork
