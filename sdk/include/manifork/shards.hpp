// Communication among shards. The rules are in abi/shards.h.
#pragma once

#include <cstddef>

#include "manifork/abi/shards.h"
#include "manifork/arrays.hpp"
#include "manifork/error.hpp"

namespace mf {

// A cheap handle. Each collective takes write(shard, message), which fills a zeroed message.
class Shards {
 public:
  explicit Shards(const mf_shards* shards) : shards_(shards) {}

  Index count() const { return shards_->count; }
  Index rows(Index shard) const { return shards_->rows[shard]; }
  double total_weight() const { return shards_->total_weight; }
  Eigen::Map<const Vector> shares() const { return view(shards_->shares, count()); }

  template <class Write>
  Vector sum(Index size, Write write) const {
    Writer<Write> writer{&write, size};
    Vector total(size);
    call(shards_->sum, shards_->self, size, &Writer<Write>::run, &writer, total.data());
    return total;
  }

  // The same for messages that change nothing, which a resumed run need not write again.
  template <class Write>
  Vector pure_sum(VectorView inputs, Index size, Write write) const {
    if (shards_->struct_size <= offsetof(mf_shards, pure_sum)) return sum(size, write);
    Writer<Write> writer{&write, size};
    Vector total(size);
    call(shards_->pure_sum, shards_->self, inputs.size(), inputs.data(), size, &Writer<Write>::run,
         &writer, total.data());
    return total;
  }

  // A row for each shard; zeros for a shard of no weight.
  template <class Write>
  Batch gather(Index size, Write write) const {
    Writer<Write> writer{&write, size};
    Batch messages(count(), size);
    call(shards_->gather, shards_->self, size, &Writer<Write>::run, &writer, messages.data());
    return messages;
  }

  template <class Write>
  Vector broadcast(Index shard, Index size, Write write) const {
    Writer<Write> writer{&write, size};
    Vector message(size);
    call(shards_->broadcast, shards_->self, shard, size, &Writer<Write>::run, &writer,
         message.data());
    return message;
  }

 private:
  template <class Write>
  struct Writer {
    Write* write;
    Index size;

    static mf_status run(void* user, int64_t shard, double* message, mf_error* error) {
      const auto& writer = *static_cast<Writer*>(user);
      return guard(error, [&] { (*writer.write)(shard, VectorSpan(message, writer.size)); });
    }
  };

  const mf_shards* shards_;
};

}  // namespace mf
