// One pass over a shard: every user solved, and the sums that the loss is made of.
#pragma once

#include "user_solver.hpp"

namespace completion {

struct Shard {
  Index index;
  Index shard_count;
  Ratings ratings;
  Ratings test = {};  // By the same users, and then by one who stands for all unknown users.

  Index code_of(Index user) const { return user * shard_count + index; }
};

// The sums are these, then sum n p p^T and sum p p^T over users with n ratings, then the gradient.
enum Sum { loss, squares, held_squares, test_squares, test_absolutes, first_moment };

inline Index moment_size(const Settings& settings) { return settings.width() * settings.width(); }
inline Index first_gradient(const Settings& settings) {
  return first_moment + 2 * moment_size(settings);
}

template <class Real, Index vectors>
void add_users(const Settings& settings, const ItemTable<Real>& table, const Shard& shard,
               Index first, Index last, mf::VectorSpan sums) {
  const Index width = settings.width();
  const Index stride = table.stride();
  const Index rows = 2 * width + table.items();
  const mf::Buffer<Real> padded = mf::allocate<Real>(rows * stride);
  std::fill_n(padded.get(), rows * stride, Real{0});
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
  for (Index user = first; user < last; ++user) {
    const Index count = ratings.fit_end(user) - ratings.begin(user);
    ratings.visit([&](const auto* entries) {
      solver.solve(entries + ratings.begin(user), count, &padded[2 * width * stride]);
      const auto errors =
          solver.scatter(entries + ratings.begin(user), &padded[2 * width * stride]);
      sums[loss] += errors.loss;
      sums[squares] += errors.squares;
    });
    solver.add_outer(static_cast<Real>(count), padded.get());
    if (settings.unobserved) solver.add_outer(1, &padded[width * stride]);
    add_errors(ratings, ratings.fit_end(user), ratings.end(user), sums[held_squares]);
    score_test(user);
  }
  if (last == ratings.users() && first < last) {
    solver.template solve<Real>(nullptr, 0);
    score_test(last);
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < width; ++j) sums[first_moment + i * width + j] += padded[i * stride + j];
  }
}

template <class Real>
mf::Vector pass(const Settings& settings, const Shard& shard, mf::BatchView factors,
                const mf::Vector& fixed_biases) {
  const ItemTable<Real> table(settings, factors, fixed_biases);
  const bool one_vector = std::is_same_v<Real, float> && table.stride() == table.lanes;
  // Each task has a gradient of its own, which must cost little beside its ratings.
  const Index grain = std::max<Index>(64 * factors.rows(), 1 << 12);
  return shard.ratings.sum(grain, first_gradient(settings) + factors.size(),
                           [&](Index first, Index last, const mf::VectorSpan& sums) {
                             if constexpr (std::is_same_v<Real, float>) {
                               if (one_vector) {
                                 return add_users<Real, 1>(settings, table, shard, first, last,
                                                           sums);
                               }
                             }
                             add_users<Real, 0>(settings, table, shard, first, last, sums);
                           });
}

}  // namespace completion
