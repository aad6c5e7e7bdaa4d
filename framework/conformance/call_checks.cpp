// Checks that call each of a plugin's functions: its writes, its threads and its CPU variants.
#include <cstdlib>
#include <future>

#include "conformance/fenced_calls.hpp"
#include "conformance/rehearsal.hpp"
#include "manifork/sandwich.hpp"
#include "plugins/cpu_level.hpp"

namespace manifork::conformance {
namespace {

using mf::Vector;

// A plugin, set up. Each call makes the same calls of it on inputs that depend on `seed`.
using Workload = std::function<FencedCalls(uint64_t seed)>;

// Runs use(table, self) if the owner has the table.
template <class Table, class Use>
void with_table(const mf_interface& found, Use use) {
  if (found.table != nullptr) use(*static_cast<const Table*>(found.table), found.self);
}

FencedCalls call_manifold(Sampler space) {
  constexpr Index count = 5;
  const Index size = space.size();
  const auto find = [&](const char* name) {
    return space.handle()->find(space.handle()->self, name);
  };
  const mf_interface core = find(MF_MANIFOLD);
  const auto& basics = *static_cast<const mf_manifold_table*>(core.table);
  FencedCalls c;
  // Each of these is called between fences before the sampler calls it with none.
  c.call("random_point", basics.random_point, core.self, 1U, c.out(size));
  const Vector x = space.point();
  const Vector ambient = space.normal(size);
  c.call("project_tangent", basics.project_tangent, core.self, c.in(x), c.in(ambient), c.out(size));
  const Vector tangent = space.project_tangent(x, ambient);
  c.call("inner", basics.inner, core.self, c.in(x), c.in(tangent), c.in(tangent), c.out(1));
  c.call("retract", basics.retract, core.self, c.in(x), c.in(1e-4 * tangent), c.out(size));

  const Vector v = space.step(x);
  const Vector y = space.point_near(x);
  const Vector points = space.points_near(x, count).reshaped<Eigen::RowMajor>();
  const Vector weights = space.normal(count).cwiseAbs();
  c.call("retract", basics.retract, core.self, c.in(x), c.in(v), c.out(size));
  c.call("check", basics.check, core.self, count, c.in(points));
  c.call("project", basics.project, core.self, c.in(x + 1e-4 * ambient), c.out(size));
  c.call("riemannian_gradient", basics.riemannian_gradient, core.self, c.in(x), c.in(ambient),
         c.out(size));
  with_table<mf_geodesic_table>(find(MF_GEODESIC), [&](const auto& table, const void* self) {
    c.call("exp", table.exp, self, c.in(x), c.in(v), c.out(size));
    c.call("log", table.log, self, c.in(x), count, c.in(points), c.out(count * size));
    c.call("distance", table.distance, self, c.in(x), count, c.in(points), c.out(count));
  });
  with_table<mf_transport_table>(find(MF_TRANSPORT), [&](const auto& table, const void* self) {
    c.call("transport", table.transport, self, c.in(x), c.in(y), 1, c.in_out(v));
  });
  with_table<mf_inverse_retraction_table>(
      find(MF_INVERSE_RETRACTION), [&](const auto& table, const void* self) {
        c.call("inverse_retract", table.inverse_retract, self, c.in(x), c.in(y), c.out(size));
      });
  with_table<mf_basis_table>(find(MF_BASIS), [&](const auto& table, const void* self) {
    c.call("basis", table.basis, self, c.in(x), c.out(space.dimension() * size));
  });
  with_table<mf_layout_table>(find(MF_LAYOUT), [&](const auto& table, const void* self) {
    c.call("write", table.write, self, c.in(x), c.out(space.row_shape().size()));
    c.call("read", table.read, self, 1, c.in(space.write(x)), c.out(size));
  });
  with_table<mf_centroid_table>(find(MF_CENTROID), [&](const auto& table, const void* self) {
    c.call("the centroid's add", table.add, self, count, c.in(points), c.in(weights),
           c.sum(table.size(self)));
    Vector mean = Vector::Zero(table.size(self));
    space.add_to_centroid(mf::as_batch(mf::VectorView(x)), nullptr, mean.data());
    c.call("centre", table.centre, self, c.in(mean), c.out(size));
  });
  with_table<mf_embedding_table>(find(MF_EMBEDDING), [&](const auto& table, const void* self) {
    const Index width = table.size(self);
    c.call("embed", table.embed, self, count, c.in(points), c.out(count * width));
    c.call("the embedding's add", table.add, self, count, c.in(points), c.in(weights),
           c.sum(width));
    c.call("nearest", table.nearest, self, c.in(space.embed(x)), c.out(size));
    c.call("pull_back", table.pull_back, self, c.in(x), c.in(space.embed(y)), c.out(size));
  });
  for (const char* name : {MF_LOG_SUM, MF_CHORD_SUM}) {
    with_table<mf_log_sum_table>(find(name), [&](const auto& table, const void* self) {
      const mf_weigh_fn by_distance = [](void*, int64_t, int64_t rows, const double* distances,
                                         double* out) { std::copy_n(distances, rows, out); };
      mf_curvature bends{};
      c.call(name, table.add, self, c.in(x), count, c.in(points), by_distance, nullptr, c.sum(size),
             &bends);
    });
  }
  return c;
}

FencedCalls call_loss(const ShardedLoss& loss, const Vector& centre, uint64_t seed) {
  Sampler space(loss.space(), seed);
  const Index size = space.size();
  const Vector x = space.point_near(centre);
  const void* shard = loss.shard(static_cast<Index>(seed % 2)).data.get();
  FencedCalls c;
  with_table<mf_loss_table>(loss.find(MF_LOSS), [&](const auto& table, const void* self) {
    const Index extras = loss.extra_size();
    mf_evaluation sums{0, mf::unknown, mf::unknown, c.sum(size), extras, c.sum(extras),
                       0, 0,           0,           c.sum(size)};
    c.call("evaluate", table.evaluate, self, shard, c.in(x), &sums);
    c.record("evaluate", mf::view(&sums.value, 1));
  });
  with_table<mf_start_table>(loss.find(MF_START), [&](const auto& table, const void* self) {
    Vector summary = Vector::Zero(loss.summary_size());
    if (summary.size() > 0) {
      c.call("summarise", table.summarise, self, shard, c.sum(summary.size()));
      mf::call(table.summarise, self, shard, summary.data());
    }
    c.call("start", table.start, self, c.in(summary), c.out(size));
  });
  with_table<mf_sandwich_table>(loss.find(MF_SANDWICH), [&](const auto& table, const void* self) {
    const mf::Frame frame = mf::Frame::at(space, x);
    const mf_frame raw{c.in(x), frame.basis.data(), frame.dual.data()};
    const Index entries = frame.dimension() * frame.dimension();
    mf_sandwich sums{c.out(entries), c.out(entries), 0};
    c.call("the sandwich's sums", table.sums, self, shard, &raw, loss.data().rows(), &sums);
  });
  return c;
}

FencedCalls call_strategy(const Rehearsal& rehearsal) {
  const PluginContext& strategy = rehearsal.strategy();
  const mf::Problem problem = rehearsal.problem();
  mf_outcome outcome{};
  FencedCalls c;
  c.call("run", strategy.library().find<mf_strategy_table>(MF_STRATEGY)->run, strategy.table(),
         problem.handle(), c.out(problem.space().size()), &outcome);
  return c;
}

Workload workload_of(const Subject& subject) {
  if (subject.manifest().kind == "manifold") {
    return [made = std::make_shared<MadeManifold>(subject, subject.choice())](uint64_t seed) {
      return call_manifold(Sampler(made->sampler(), seed));
    };
  }
  require_table(subject, "gradient");
  Sample sample = sample_for(subject);
  sample.job["shards"] = 2;
  const auto rehearsal = std::make_shared<Rehearsal>(subject, sample);
  if (subject.manifest().kind == "loss") {
    return [rehearsal, centre = rehearsal->problem().pooled_start()](uint64_t seed) {
      return call_loss(rehearsal->loss(), centre, seed);
    };
  }
  return [rehearsal, &subject](uint64_t) {
    FencedCalls calls;
    subject.setting_up([&] { calls = call_strategy(*rehearsal); });
    return calls;
  };
}

void buffers(const Subject& subject) { workload_of(subject)(subject.seed()); }

// The threads work on different inputs, so that shared scratch space gives wrong answers.
void threads(const Subject& subject) {
  if (subject.manifest().kind == "strategy") throw Skipped("a strategy runs on one thread");
  const Workload workload = workload_of(subject);
  std::vector<FencedCalls> alone;
  for (uint64_t thread = 0; thread < 4; ++thread)
    alone.push_back(workload(subject.seed() + thread));
  std::vector<std::future<void>> running;
  for (uint64_t thread = 0; thread < alone.size(); ++thread) {
    running.push_back(std::async(std::launch::async, [&, thread] {
      for (int repeat = 0; repeat < 25; ++repeat) {
        workload(subject.seed() + thread)
            .expect_same(alone[thread], "concurrent calls = calls one at a time",
                         identity_tolerance);
      }
    }));
  }
  for (std::future<void>& thread : running) thread.get();
}

void variants(const Subject& subject) {
  std::vector<std::string> levels;
  for (int level = 0; level <= cpu_level(); ++level) {
    const std::string name(cpu_levels.at(level));
    if (subject.manifest().document["libraries"].contains(name)) levels.push_back(name);
  }
  if (levels.size() < 2) throw Skipped("only one of its libraries runs on this CPU");
  std::vector<FencedCalls> results;
  for (const std::string& level : levels) {
    setenv("MANIFORK_CPU_LEVEL", level.c_str(), 1);  // The process is this check's own.
    if (subject.manifest().offers("gradient")) {
      results.push_back(workload_of(subject)(subject.seed()));
    } else {
      results.emplace_back().record("the estimate",
                                    Rehearsal(subject, sample_for(subject)).run().estimate);
    }
    // A loss may work in single precision, or iterate to a tolerance.
    results.back().expect_same(results.front(), level + " = " + levels.front(),
                               subject.manifest().kind == "manifold" ? identity_tolerance : 1e-5);
  }
}

}  // namespace

std::vector<Check> call_checks() {
  return {{"library.buffers", &buffers},
          {"library.threads", &threads},
          {"library.variants", &variants}};
}

}  // namespace manifork::conformance
