#include "targets.hpp"

#include <unistd.h>

#include <fstream>

#include "data/foreign_file.hpp"
#include "data/npy.hpp"
#include "data/text_file.hpp"
#include "matrix_completion/formats.hpp"
#include "run/checkpoint.hpp"
#include "run/model.hpp"
#include "support/schema.hpp"

namespace fuzz {
namespace {

using namespace manifork;

struct Surroundings {
  Surroundings() { create_directories(folder); }
  ~Surroundings() { remove_all(folder); }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("manifork-fuzz-{}", getpid());
  std::unique_ptr<Communicator> communicator = in_process_communicator();
  Team team{*communicator};
  Registry registry{{BINARY_DIR "/lib/manifork/plugins"}};
  Progress progress;
};

Surroundings& around() {
  static Surroundings surroundings;
  return surroundings;
}

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

// What every reader promises of a table that it accepts.
void check(Table table) {
  mf::Vector scratch(table.rows() * table.width());
  if (scratch.size() > 0) {
    require(mf::view(table.read(0, table.rows(), scratch.data()), scratch.size()).allFinite(),
            "every number is finite");
  }
  require(table.weights.empty() || std::ssize(table.weights) == table.rows(), "a weight a row");
  for (Labels& labels : table.labels) {
    labels.encode(around().team);
    require(labels.codes.size() == table.rows(), "a label a row");
  }
}

// The length of the input chooses the job's options, so that any file is a seed.
DataRequest request_for(std::string_view bytes) {
  size_t choices = bytes.size();
  const auto choose = [&](size_t among) { return std::exchange(choices, choices / among) % among; };
  DataRequest request;
  Selection& selection = request.selection;
  switch (choose(7)) {
    case 0:
      selection.columns = {"x", "y"};
      break;
    case 1:
      selection.columns = {Index{2}, Index{0}};
      break;
    case 2:
      selection.weights = Index{1};
      break;
    case 3:
      selection.id = selection.label = Index{0};
      break;
    case 4:
      selection.leading_labels = 2;
      selection.fixed_width = 3;
      break;
    default:
      break;
  }
  selection.drop_missing = choose(2) == 1;
  const size_t option = choose(9);
  if (option < 2) request.format.header = option == 0;
  if (option == 2 || option == 3) request.format.comments = option == 2;
  if (option == 4) request.format.decimal = ',';
  if (option == 5) request.format.delimiter = ' ';
  if (option == 6) request.format.skip = 1;
  return request;
}

}  // namespace

void table(std::string_view bytes) {
  const DataRequest request = request_for(bytes);
  const TextFile file(FileBytes::borrow(bytes), request);
  const Table rows = file.read(around().team, 0, SIZE_MAX, around().progress);
  if (rows.rows() > 0) file.id_at(rows.places.at(rows.rows() - 1).line);
  check(rows);
}

void npy(std::string_view bytes) {
  const StoredArray array = open_npy(FileBytes::borrow(bytes));
  check(array.read(0, array.cells.rows(), request_for(bytes).selection, 0, around().progress));
}

void ratings(std::string_view bytes) {
  const completion::RatingsFile file(bytes);
  if (file.info().width == 0) return;
  const Index size = std::ssize(bytes);
  const std::vector<double> whole = file.read(0, size);
  std::vector<double> parts = file.read(0, size / 2);
  for (const double value : file.read(size / 2, size)) parts.push_back(value);
  require(parts == whole, "two ranks read what one does");
}

void job(std::string_view bytes) {
  // A glob could walk the whole file system.
  if (bytes.find_first_of("*?") != std::string_view::npos) return;
  const Job first(parse_json(bytes), around().folder, around().registry);
  format_json(first.document);
}

void manifest(std::string_view bytes) {
  const Manifest plugin(parse_json(bytes), around().folder);
  const Json schema = plugin.choice_schema();
  describe_schema(schema);
  for (const auto& generator : plugin.document["generators"].items()) {
    plugin.generator_schema(generator.key());
  }
  const Choice choice{&plugin, conform({{"name", plugin.name}}, schema, "plugin")};
  choice.check_needs(plugin);
}

void checkpoint(std::string_view bytes) {
  static const Job stored =
      read_job(SOURCE_DIR "/tests/host/stored/job.json", {}, around().registry);
  static const Dataset data({stored.data.request}, stored.shards, 0, around().team,
                            around().progress);
  std::ofstream(around().folder / Checkpoint::file_name, std::ios::binary) << bytes;
  Session session{around().team, around().registry, 1, around().folder, true};
  Checkpoint::resumed_shards(session);
  Checkpoint journal(stored, data, nullptr, session);
  // Asks for each record by its own key and size, as a matching run would.
  for (size_t at = bytes.find('\n') + 1; at + 16 <= bytes.size();) {
    std::array<uint64_t, 2> key_and_size{};
    bytes.copy(reinterpret_cast<char*>(key_and_size.data()), 16, at);
    const auto size = static_cast<Index>(key_and_size[1] % 1000);
    if (!journal.replay(key_and_size[0], size, nullptr)) break;
    at += 8 * (size + 3);
  }
}

void model(std::string_view bytes) {
  Model saved;
  saved.unpack(bytes);
  Model().unpack(saved.pack());
}

}  // namespace fuzz
