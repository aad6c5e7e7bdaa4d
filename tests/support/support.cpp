#include "support/support.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "data/generator.hpp"
#include "data/npy.hpp"
#include "manifork/context.hpp"
#include "plugins/cpu_level.hpp"
#include "run/run.hpp"

namespace test {
namespace {

using namespace manifork;

Path fixture_plugins() { return binary_dir() / "tests/fixtures/plugins"; }

const Registry& registry() {
  static const Registry found({binary_dir() / "lib/manifork/plugins", fixture_plugins()});
  return found;
}

struct TemporaryRoot {
  ~TemporaryRoot() { remove_all(path); }
  Path path = std::filesystem::temp_directory_path() / fmt::format("manifork-test-{}", getpid());
};

void flatten(const Json& value, std::vector<double>& out) {
  if (!value.is_array()) return out.push_back(value.get<double>());
  for (const Json& item : value) flatten(item, out);
}

}  // namespace

Json with(Json job, std::string_view changes) {
  job.merge_patch(json(changes));
  return job;
}

Vector numbers(const Json& value) {
  std::vector<double> flat;
  flatten(value, flat);
  return mf::view(flat.data(), std::ssize(flat));
}

double gap(const Vector& a, const Vector& b) {
  if (a.size() != b.size() || (a - b).hasNaN()) return mf::infinity;
  return (a - b).lpNorm<Eigen::Infinity>();
}

Batch normal_rows(Index rows, Index columns, uint64_t seed) {
  Batch draws(rows, columns);
  mf::Random(seed).fill_normal(draws.data(), draws.size());
  return draws;
}

Path scratch() {
  static const TemporaryRoot root;
  const auto* running = testing::UnitTest::GetInstance()->current_test_info();
  Path folder = root.path / running->test_suite_name() / running->name();
  create_directories(folder);
  return folder;
}

std::string write_text(const std::string& name, std::string_view text) {
  create_directories((scratch() / name).parent_path());
  std::ofstream(scratch() / name, std::ios::binary) << text;
  return name;
}

std::string write_npy(const std::string& name, const Batch& rows, std::vector<Index> extents) {
  if (extents.empty()) extents = {rows.rows(), rows.cols()};
  const auto* bytes = reinterpret_cast<const char*>(rows.data());
  return write_text(name, npy_header(extents).append(bytes, rows.size() * sizeof(double)));
}

std::string read_text(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(scratch() / path, std::ios::binary).rdbuf();
  return text.str();
}

Batch generated(const Json& generator, uint64_t seed) {
  Loader loader(registry(), cpu_level(), seed);
  const Generator source(loader, registry().choose_generator(generator, "generate"));
  const Cells cells = source.make(0, source.rows()).cells;
  return mf::BatchView(cells.read(0, cells.rows(), nullptr), cells.rows(), cells.width());
}

Json run(const Json& job, int threads) {
  const auto communicator = in_process_communicator();
  Team team(*communicator);
  Session session{team, registry(), threads};
  return manifork::run(Job(job, scratch(), registry()), session).document;
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const mf::Error& error) {
    EXPECT_EQ(error.status(), MF_BAD_INPUT) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "the input was accepted";
  return "";
}

std::string refusal(const Json& job) {
  return refusal([&] { run(job); });
}

Outcome cli(const std::string& arguments, int ranks, const std::string& before) {
  // Shared memory only, which also starts faster. The time limit turns a hang into a failure.
  // Open MPI leaks, which a sanitized build would report.
  const std::string launcher =
      ranks == 0 ? ""
                 : fmt::format(
                       "{} --allow-run-as-root --oversubscribe --quiet --mca pml ob1 --mca btl "
                       "self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 "
                       "-x LSAN_OPTIONS=detect_leaks=0 -np {}",
                       MPIEXEC, ranks);
  const std::string command = fmt::format(
      "cd '{}' && {{ MANIFORK_PLUGIN_PATH='{}' timeout 120 {} {} '{}' {}; }} </dev/null >.out "
      "2>.err",
      scratch().string(), fixture_plugins().string(), launcher, before,
      (binary_dir() / "bin/manifork").string(), arguments);
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), read_text(".out"), read_text(".err")};
}

Outcome cli_run(const Json& job, int ranks, const std::string& arguments) {
  return cli("run " + write_text("job.json", job.dump()) + " " + arguments, ranks);
}

mf::Manifold manifold(const Json& choice, const mf::Shape& row) {
  static Loader loader(registry(), cpu_level(), 0);
  static Report report;
  static PluginContext owner(loader, registry().choose("loss", "frechet", "loss"), report);
  return mf::Context(owner.table()).make_manifold(choice.dump().c_str(), row);
}

std::vector<std::vector<std::string>> parse_csv(const std::string& text) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    rows.emplace_back();
    for (std::string field; std::getline(fields, field, ',');) rows.back().push_back(field);
  }
  return rows;
}

Path source_dir() { return SOURCE_DIR; }
Path binary_dir() { return BINARY_DIR; }

Path reference_file(const std::string& name) { return source_dir() / "../shared/data" / name; }

Json expected(const std::string& data_set) {
  return read_json(reference_file("expected.json"))[data_set];
}

}  // namespace test
