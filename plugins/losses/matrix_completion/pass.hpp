// One pass over a shard: every user solved, and the sums that the loss is made of.
#pragma once

#include "shard.hpp"
#include "user_solver.hpp"

namespace completion {

// The sums are the gradient, then these, then sum n p p^T and sum p p^T over users with n ratings.
enum Sum { loss, squares, held_squares, test_squares, test_absolutes, first_moment };

inline Index moment_size(const Settings& settings) { return settings.width() * settings.width(); }
inline Index extra_size(const Settings& settings) {
  return first_moment + 2 * moment_size(settings);
}

template <class Real, Index vectors>
void add_users(const Settings& settings, const ItemTable<Real>& table, const Shard& shard,
               Index first, Index last, mf::VectorSpan all_sums) {
  auto sums = all_sums.tail(extra_size(settings));
  const Index width = settings.width();
  const Index stride = table.stride();
  // The rows of the gradient and of the two moments, with the table's stride.
  const mf::Buffer<Real> padded = mf::allocate<Real>((table.items() + 2 * width) * stride);
  Real* gradient = padded.get();
  Real* moments = gradient + table.items() * stride;
  const auto for_each_row = [&](auto visit) {
    for (const Index item : shard.items) visit(gradient + item * stride, &all_sums[item * width]);
    for (Index i = 0; i < 2 * width; ++i)
      visit(moments + i * stride, &sums[first_moment + i * width]);
  };
  for_each_row([&](Real* row, double* /*sum*/) { table.clear(row); });
  UserSolver<Real, vectors> solver(settings, table);
  const auto add_errors = [&](const Ratings& ratings, Index begin, Index end, double& squared) {
    double absolute = 0;
    ratings.visit([&](const auto* entries) {
      for (Index i = begin; i < end; ++i) {
        const double error = settings.clip(solver.predict(entries[i].item)) - entries[i].value;
        squared += error * error;
        absolute += std::abs(error);
      }
    });
    return absolute;
  };
  const auto score_test = [&](Index user) {
    if (user >= shard.test.users()) return;
    sums[test_absolutes] +=
        add_errors(shard.test, shard.test.begin(user), shard.test.end(user), sums[test_squares]);
  };

  const Ratings& ratings = shard.ratings;
  ratings.visit([&](const auto* entries) {
    solver.solve(ratings, entries, first, last, gradient, [&](Index user) {
      const auto errors = solver.scatter(entries + ratings.begin(user), gradient);
      sums[loss] += errors.loss;
      sums[squares] += errors.squares;
      solver.add_outer(static_cast<Real>(ratings.fit_end(user) - ratings.begin(user)), moments);
      if (settings.unobserved) solver.add_outer(1, moments + width * stride);
      add_errors(ratings, ratings.fit_end(user), ratings.end(user), sums[held_squares]);
      score_test(user);
    });
  });
  if (last == ratings.users() && first < last) {
    solver.select_unknown();
    score_test(last);
  }
  for_each_row([&](const Real* row, double* sum) {
    for (Index j = 0; j < width; ++j) sum[j] += row[j];
  });
}

template <class Real>
mf::Vector pass(const Settings& settings, const Shard& shard, mf::BatchView factors,
                const mf::Vector& fixed_biases) {
  const ItemTable<Real> table(settings, factors, fixed_biases, shard.items);
  const auto add = [&](Index first, Index last, const mf::VectorSpan& sums) {
    if constexpr (std::is_same_v<Real, float>) {
      if (table.stride() == table.lanes) {
        return add_users<Real, 1>(settings, table, shard, first, last, sums);
      }
    }
    add_users<Real, 0>(settings, table, shard, first, last, sums);
  };
  // Each task has a gradient of its own, which must cost little beside its ratings.
  const Index grain = std::max<Index>(64 * factors.rows(), 1 << 12);
  return shard.ratings.sum(grain, factors.size() + extra_size(settings), add);
}

}  // namespace completion
