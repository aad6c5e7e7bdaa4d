// manifork compare.
#include <list>

#include "command.hpp"
#include "compare/compare.hpp"
#include "compare/summary.hpp"
#include "compare/tables.hpp"
#include "signals.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace manifork {
namespace {

void save_files(const std::map<std::string, std::string>& texts,
                const std::filesystem::path& folder) {
  std::list<AtomicFile> files;
  for (const auto& [name, text] : texts) {
    files.emplace_back(folder / name).write(text);
    files.back().finish();
  }
  for (AtomicFile& file : files) file.commit();
}

std::string describe_comparison(const Json& document) {
  std::string text = aligned(summary_table(document["summary"])) + "\n";
  for (const auto& notes : {strategy_notes(document["summary"]), comparison_notes(document)}) {
    for (const std::string& note : notes) text += printable(note) + "\n";
  }
  return text + printable(recommendation(document["summary"])) + "\n";
}

ExitStatus compare_and_print(const Job& job, const std::filesystem::path& folder,
                             Session& session) {
  const bool leads = session.team.rank() == 0;
  const auto lock = leads && !folder.empty() ? prepare_result_folder(folder) : nullptr;

  const GentleSignals signals(session);
  const Comparison comparison = [&] {
    const ProgressLine line(session.progress, leads);
    return compare(job, session, !folder.empty());
  }();
  // First, so that the answer is not lost with its folder.
  print(session, stdout, format_json(comparison.document));
  print(session, stderr, describe_comparison(comparison.document));
  save_files(comparison.files, folder);
  return comparison.document["status"] == "completed" ? finished : stopped_short;
}

Action declare_compare(CLI::App& options) {
  const auto job = std::make_shared<JobArgument>(options);
  const CLI::Option* out =
      options.add_option("--out", "Also save the JSON, CSV tables and report.html in this folder")
          ->type_name("DIR");
  add_threads_option(options);
  return [=](Session& session) {
    return compare_and_print(job->read(session), out->as<std::string>(), session);
  };
}

[[maybe_unused]] const bool has_compare = Command::add(
    20, {"compare", "Run several strategies and shard counts on one problem", &declare_compare});

}  // namespace
}  // namespace manifork
