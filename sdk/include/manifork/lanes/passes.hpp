// A manifold's passes over data, with one point in each vector lane.
//
// The manifold writes its formula for a run of points, on packs. Where the formula does not suit a
// point (near the cut locus, say) it marks the lane, and that point is taken again alone.
#pragma once

#include <functional>
#include <vector>

#include "manifork/lanes/rows.hpp"
#include "manifork/log_sum.hpp"

namespace mf::lanes {

using Pack = simd::Pack<2>;
using Mask = Pack::Mask;

// Packs on loan from the thread, since fresh memory would cost more than a short pass. They start
// with any values.
class Scratch {
 public:
  [[gnu::noinline]] explicit Scratch(Index count) {
    if (std::vector<Memory>& spare = spares(); !spare.empty()) {
      memory_ = std::move(spare.back());
      spare.pop_back();
    }
    if (std::ssize(memory_) < count) memory_ = Memory(count);
  }
  Scratch(Scratch&&) = default;
  [[gnu::noinline]] ~Scratch() {
    if (!memory_.empty()) spares().push_back(std::move(memory_));
  }

  Pack* data() { return memory_.data(); }
  const Pack* data() const { return memory_.data(); }

 private:
  using Memory = std::vector<Pack>;

  static std::vector<Memory>& spares() {
    thread_local std::vector<Memory> spare;
    return spare;
  }

  Memory memory_;
};

// Spare lanes cost as much as full ones, which a few long rows cannot repay.
inline bool worth_lanes(BatchView rows) {
  return rows.rows() > (rows.cols() > 1000 ? Pack::size / 4 : 1);
}

// Calls visit(lane) for each marked lane.
template <class Visit>
void for_each_lane(const Mask& marked, Visit visit) {
  if (!any(marked)) return;
  const Pack marks = choose(marked, 1, Pack(0));
  for (Index lane = 0; lane < Pack::size; ++lane) {
    if (marks.get(lane) != 0) visit(lane);
  }
}

// Turns rows into points. together(Pack*) works in place and returns the lanes in which it
// succeeded; alone(row) returns the point, or throws the reason why there is none.
template <class Together, class Alone>
void read_rows(BatchView rows, BatchSpan points, Together together, Alone alone) {
  const auto read_alone = [&](Index i) {
    if (i < rows.rows()) points.row(i) = at_row(i, [&] { return alone(row_of(rows, i)); });
  };
  if (!worth_lanes(rows)) {
    for (Index i = 0; i < rows.rows(); ++i) read_alone(i);
    return;
  }
  Scratch run(std::max(rows.cols(), points.cols()));
  for (Index first = 0; first < rows.rows(); first += Pack::size) {
    load_rows(rows, first, run.data());
    const Mask done = together(run.data());
    store_rows(run.data(), points, first);
    for_each_lane(!done, [&](Index lane) { read_alone(first + lane); });
  }
}

// The logs, or the chords, from one base point.
class Logs {
 public:
  // Replaces the points by their logs. An unknown distance marks a lane as unsuited.
  using Together = std::function<LogTermOf<Pack>(Pack* points)>;
  // As for sum_logs.
  using Alone = std::function<LogTerm(VectorView point, VectorSpan log)>;

  Logs(Together together, Alone alone) : together_(std::move(together)), alone_(std::move(alone)) {}

  // From a formula that works in place on doubles as it does on packs.
  template <class Formula>
  explicit Logs(Formula formula)
      : Logs(formula, [formula](VectorView point, VectorSpan log) {
          log = point;
          return formula(log.data());
        }) {}

  // For add_logs and add_chords.
  mf_curvature add(BatchView points, const Weigh& weigh, VectorSpan sum) const {
    if (!worth_lanes(points)) return sum_logs(points, weigh, sum, alone_);
    // As many runs at a time as the level 1 cache holds.
    constexpr Index most_runs = 128 / Pack::size;
    const Index width = points.cols();
    const Index tile = std::clamp<Index>(4000 / (width * Pack::size), 1, most_runs) * Pack::size;
    Scratch logs(tile / Pack::size * width);
    std::array<LogTermOf<Pack>, most_runs> terms;
    std::array<Pack, most_runs> coefficients;
    std::array<double, most_runs * Pack::size> distances;
    std::array<double, most_runs * Pack::size> weights;
    Pack mean(0);
    Pack least(0);
    for (Index first = 0; first < points.rows(); first += tile) {
      const Index count = std::min(tile, points.rows() - first);
      const Index runs = (count - 1) / Pack::size + 1;
      for (Index k = 0; k < runs; ++k) {
        terms[k] = take(points, first + k * Pack::size, logs.data() + k * width);
        terms[k].distance.store(&distances[k * Pack::size]);
      }
      weigh(first, count, distances.data(), weights.data());
      std::fill(weights.data() + count, weights.data() + runs * Pack::size, 0);
      for (Index k = 0; k < runs; ++k) {
        coefficients[k] = Pack::load(&weights[k * Pack::size]);
        mean += coefficients[k] * terms[k].mean_curvature;
        least += coefficients[k] * terms[k].least_curvature;
      }
      add_rows(logs.data(), coefficients.data(), runs, sum);
    }
    return {mean.sum(), least.sum()};
  }

  // With given coefficients; ones if they are null.
  void add(BatchView points, const double* weights, VectorSpan sum) const {
    const mf_weigh_fn given = [](void* user, int64_t first, int64_t count,
                                 const double* /*distances*/, double* coefficients) {
      const double* all = *static_cast<const double**>(user);
      for (Index i = 0; i < count; ++i) coefficients[i] = all != nullptr ? all[first + i] : 1;
    };
    add(points, Weigh{given, static_cast<void*>(&weights)}, sum);
  }

  // For log_all.
  void write(BatchView points, BatchSpan logs) const {
    if (!worth_lanes(points)) {
      for (Index i = 0; i < points.rows(); ++i) take_alone(points, i, &logs(i, 0));
      return;
    }
    Scratch run(points.cols());
    for (Index first = 0; first < points.rows(); first += Pack::size) {
      take(points, first, run.data());
      store_rows(run.data(), logs, first);
    }
  }

  // For distance_all.
  void measure(BatchView points, VectorSpan distances) const {
    if (!worth_lanes(points)) {
      Vector log(points.cols());
      for (Index i = 0; i < points.rows(); ++i) {
        distances[i] = take_alone(points, i, log.data()).distance;
      }
      return;
    }
    Scratch run(points.cols());
    for (Index first = 0; first < points.rows(); first += Pack::size) {
      std::copy_n(take(points, first, run.data()).distance.numbers().data(),
                  std::min(Pack::size, points.rows() - first), &distances[first]);
    }
  }

 private:
  LogTerm take_alone(BatchView points, Index row, double* log) const {
    return at_row(row, [&] { return alone_(row_of(points, row), {log, points.cols()}); });
  }

  LogTermOf<Pack> take(BatchView points, Index first, Pack* logs) const {
    load_rows(points, first, logs);
    LogTermOf<Pack> terms = together_(logs);
    for_each_lane(!(terms.distance < infinity), [&](Index lane) {
      Vector log = Vector::Zero(points.cols());
      const bool spare = first + lane >= points.rows();
      const LogTerm term = spare ? LogTerm{0, 0, 0} : take_alone(points, first + lane, log.data());
      for (Index j = 0; j < log.size(); ++j) logs[j].set(lane, log[j]);
      terms.distance.set(lane, term.distance);
      terms.mean_curvature.set(lane, term.mean_curvature);
      terms.least_curvature.set(lane, term.least_curvature);
    });
    return terms;
  }

  Together together_;
  Alone alone_;
};

}  // namespace mf::lanes
