// A shard's users, with their training and test ratings.
#pragma once

#include "item_table.hpp"
#include "manifork/workshop.hpp"
#include "ratings.hpp"

namespace completion {

struct Shard {
  Index index;
  Index shard_count;
  Ratings ratings;
  Ratings test = {};  // By the same users, and then by one who stands for all unknown users.
  std::vector<int32_t> items = {};  // In order: all that those rate, and perhaps others.

  static Shard of(const mf::Rows& rows) {
    const auto shards = static_cast<int32_t>(rows.shard_count());
    const Index users = (rows.label_count(0) - rows.shard() - 1) / shards + 1;
    return {rows.shard(), shards,
            shards == 1 ? Ratings(rows, users, [](int32_t code) { return code; })
                        : Ratings(rows, users, [shards](int32_t code) { return code / shards; })};
  }

  Index code_of(Index user) const { return user * shard_count + index; }

  // A small shard then pays only for its own items.
  void list_items(Index count) {
    items = all_items(count);
    if (ratings.size() > 8 * count) return;
    std::vector<char> rated(count + 1);
    for (const Ratings* own : {&ratings, &test}) {
      own->visit([&](const auto* entries) {
        for (Index i = 0; i < own->size(); ++i) rated[std::min<Index>(entries[i].item, count)] = 1;
      });
    }
    std::erase_if(items, [&](int32_t item) { return rated[item] == 0; });
    items.shrink_to_fit();
  }
};

using Workshop = mf::Workshop<Shard>;

// Each test row goes to its user's shard, and those of unknown users to shard 0. Returns how many
// have an unknown user or item.
inline Index attach_test(const Workshop& workshop, const mf::Rows& test) {
  const Index users = workshop.label_count(0);
  const Index items = workshop.label_count(1);
  workshop.for_each_shard([&](Shard& shard) {
    const Index own = shard.ratings.users();
    const auto shards = static_cast<int32_t>(shard.shard_count);
    shard.test = Ratings(test, own + 1, [&](int32_t code) -> Index {
      if (code >= users) return shard.index == 0 ? own : -1;
      return code % shards == shard.index ? code / shards : -1;
    });
  });
  Index cold = 0;
  for (Index i = 0; i < test.count(); ++i) {
    cold += test.labels(0)[i] >= users || test.labels(1)[i] >= items ? 1 : 0;
  }
  return cold;
}

}  // namespace completion
