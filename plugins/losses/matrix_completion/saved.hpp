// The arrays of a saved model.
//
//   lambda, mean, spread, shards   numbers
//   items                          a row for each item: its factors, then its bias
//   users/S                        likewise for the users of shard S
//   seen/S, seen_ends/S            the items that they rated, packed, and where each user's end
#pragma once

#include <bit>

#include "manifork/model.hpp"
#include "shard.hpp"
#include "user_solver.hpp"

namespace completion {

// Item codes, as many to a double as its 53 bits hold.
class PackedItems {
 public:
  explicit PackedItems(Index items)
      : bits_(std::bit_width(static_cast<uint64_t>(items))), per_word_(53 / bits_) {}

  Index words(Index count) const { return (count + per_word_ - 1) / per_word_; }

  void put(double* words, Index place, Index item) const {
    words[place / per_word_] += static_cast<double>(item << (place % per_word_ * bits_));
  }

  Index get(const double* words, Index place) const {
    const auto word = static_cast<Index>(words[place / per_word_]);
    return word >> (place % per_word_ * bits_) & ((Index{1} << bits_) - 1);
  }

 private:
  Index bits_;
  Index per_word_;
};

// A row for each user: the factors, then the bias.
inline mf::Batch solve_users(const Settings& settings, const ItemTable<double>& table,
                             const Ratings& ratings) {
  mf::Batch users(ratings.users(), settings.rank + 1);
  ratings.sum(1 << 16, 0, [&](Index first, Index last, const mf::VectorSpan&) {
    UserSolver<double> solver(settings, table);
    ratings.visit([&](const auto* entries) {
      solver.solve(ratings, entries, first, last, nullptr, [&](Index user) {
        std::copy_n(solver.solution(), settings.rank, &users(user, 0));
        users(user, settings.rank) = solver.bias();
      });
    });
  });
  return users;
}

inline void save_shard(const mf::Model& model, const Settings& settings,
                       const ItemTable<double>& table, const Shard& shard) {
  const Ratings& ratings = shard.ratings;
  model.put(mf::text("users/", shard.index), solve_users(settings, table, ratings));
  const PackedItems packing(table.items());
  mf::Vector seen = mf::Vector::Zero(packing.words(ratings.size()));
  mf::Vector ends(ratings.users());
  Index count = 0;
  ratings.visit([&](const auto* entries) {
    for (Index user = 0; user < ratings.users(); ++user) {
      for (Index i = ratings.begin(user); i < ratings.end(user); ++i) {
        packing.put(seen.data(), count++, entries[i].item);
      }
      ends[user] = static_cast<double>(count);
    }
  });
  model.put(mf::text("seen/", shard.index), seen);
  model.put(mf::text("seen_ends/", shard.index), ends);
}

inline void save(const Workshop& workshop, const Settings& settings, mf::BatchView factors,
                 const mf::Vector& fixed_biases) {
  const mf::Model model = workshop.model();
  const Index rank = settings.rank;
  mf::Batch items(factors.rows(), rank + 1);
  items.col(rank) = fixed_biases;
  items.leftCols(settings.width()) = factors;
  model.put("items", items);
  model.put("lambda", settings.lambda);
  model.put("mean", settings.mean);
  model.put("spread", settings.spread);
  model.put("shards",
            static_cast<double>(std::min(workshop.shards().count(), workshop.label_count(0))));
  std::vector<std::string> columns(rank + 1, "bias");
  for (Index j = 0; j < rank; ++j) columns[j] = mf::text("factor_", j);
  model.put_table("items", columns, items, 1);
  const ItemTable<double> table(settings, factors, fixed_biases);
  workshop.for_each_shard([&](const Shard& shard) { save_shard(model, settings, table, shard); });
}

}  // namespace completion
