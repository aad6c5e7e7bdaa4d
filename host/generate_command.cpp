// manifork generate.
#include <algorithm>

#include "command.hpp"
#include "run/run.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace manifork {
namespace {

// --kappa 2, or --kappa=2, is the option "kappa": 2.
Json generator_choice(const std::string& kind, const std::vector<std::string>& words) {
  Json choice = {{"name", kind}};
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    if (!word->starts_with("--") || (equals == std::string::npos && word + 1 == words.end())) {
      throw input_error("generate: expected --OPTION VALUE, found {}", in_quotes(*word));
    }
    std::string name = word->substr(2, equals - 2);
    std::ranges::replace(name, '-', '_');
    choice[name] = parse_argument(equals == std::string::npos ? *++word : word->substr(equals + 1));
  }
  return choice;
}

Action declare_generate(CLI::App& options) {
  const auto seed = std::make_shared<uint64_t>(0);
  const auto* kind = options.add_option("KIND", "A generator")->required();
  const auto* out =
      options.add_option("--out", "A .npy or .csv file")->type_name("FILE")->required();
  options.add_option("--seed", *seed, "Default: 0")->type_name("N");
  add_threads_option(options);
  options.allow_extras()->footer(
      "A generator's options follow its name; 'manifork plugins' lists the generators, and\n"
      "'manifork plugins NAME' their options:\n"
      "  manifork generate von_mises_fisher --rows 1000 --dim 3 --kappa 2 --out points.npy");
  return [=, &options](Session& session) {
    const Choice choice = session.registry.choose_generator(
        generator_choice(kind->as<std::string>(), options.remaining()), "generate");
    const auto file = out->as<std::string>();
    const Json truth = [&] {
      const ProgressLine line(session.progress, session.team.rank() == 0);
      return generate(choice, *seed, file, session);
    }();
    print(session, stdout,
          format_json(
              {{"file", file}, {"generate", choice.options}, {"seed", *seed}, {"truth", truth}}));
    return finished;
  };
}

[[maybe_unused]] const bool has_generate =
    Command::add(40, {"generate", "Write seeded synthetic data", &declare_generate});

}  // namespace
}  // namespace manifork
