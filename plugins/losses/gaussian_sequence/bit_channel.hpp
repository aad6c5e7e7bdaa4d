// Sends the shards' coefficients as packed integers, with subtractive dither: the code of Y is
// k = round((Y + R) / D + u) for a u in (-1/2, 1/2) from the shared seed. Then (k - u) D - R is Y
// plus an error of mean 0 and variance D^2 / 12, whatever Y is, as long as |Y| <= R.
#pragma once

#include "bit_plan.hpp"
#include "manifork/context.hpp"
#include "manifork/workshop.hpp"

namespace sequence {

// A widened message's coarser step is kept out of the sizes: set against a prior that is then known
// to be too narrow, it would shrink a large signal away.
struct Decoded {
  Observation data;
  Array surplus_variances;  // Of the values, beyond 1 / sizes.
};

class BitChannel {
 public:
  BitChannel(const mf::Context& context, const mf::Shards& shards, BitPlan plan)
      : context_(context), shards_(shards), plan_(std::move(plan)), blocks_(shards.count()) {
    for (Index shard = 0, sender = 0; shard < shards.count(); ++shard) {
      if (shards.shares()[shard] > 0) blocks_[shard] = plan_.blocks[sender++];
    }
  }

  // One round. Every process decodes all messages, and averages the copies of each coefficient.
  Decoded exchange(const mf::Workshop<Shard>& workshop) const {
    const Index words = (plan_.longest + 63) / 64;
    const mf::Batch messages = shards_.gather(words, [&](Index shard, mf::VectorSpan message) {
      encode(shard, workshop.shard(shard)->values, {reinterpret_cast<uint8_t*>(message.data())});
    });
    const Index count = plan_.bits.size();
    Sums sums{Array::Zero(count), Array::Zero(count), Array::Zero(count)};
    for (Index shard = 0; shard < shards_.count(); ++shard) {
      if (shards_.shares()[shard] == 0) continue;
      decode(shard, {reinterpret_cast<const uint8_t*>(&messages(shard, 0))}, sums);
    }
    report(sums);
    const auto received = sums.weights > 0;
    return {{received.select(sums.values / sums.weights, 0), sums.weights},
            received.select(sums.surplus / sums.weights / sums.weights, 0)};
  }

 private:
  template <class Byte>
  struct Cursor {
    Byte* bytes;
    Index place = 0;

    void write(uint64_t code, int width) {
      for (int k = 0; k < width; ++k, ++place)
        bytes[place / 8] |= ((code >> k) & 1U) << (place % 8);
    }

    uint64_t read(int width) {
      uint64_t code = 0;
      for (int k = 0; k < width; ++k, ++place) {
        code |= static_cast<uint64_t>((bytes[place / 8] >> (place % 8)) & 1U) << k;
      }
      return code;
    }
  };

  struct Sums {
    Array weights;
    Array values;
    Array surplus;
    double widened = 0;
    double far_widened = 0;  // Further than noise explains.
  };

  // What a shard and the decoder both know of its message.
  struct Layout {
    Index first;
    Index last;
    double noise_sd;
    Array dither;
  };

  Layout layout(Index shard) const {
    const Index first = plan_.starts[blocks_[shard]];
    const Index last = plan_.starts[blocks_[shard] + 1];
    mf::Random random(context_.seed() + 0x9e3779b97f4a7c15U * static_cast<uint64_t>(shard + 1));
    return {first, last, 1 / std::sqrt(shards_.shares()[shard] * shards_.total_weight()),
            random.uniform(last - first).array() - 0.5};
  }

  int overflow_code() const { return (1 << plan_.exponent_bits) - 1; }

  void encode(Index shard, const Array& values, Cursor<uint8_t> out) const {
    const Layout own = layout(shard);
    int exponent = 0;
    for (Index i = own.first; i < own.last; ++i) {
      while (exponent < overflow_code() &&
             std::abs(values[i]) > plan_.range(i, own.noise_sd, exponent)) {
        ++exponent;
      }
    }
    out.write(exponent, plan_.exponent_bits);
    if (exponent == overflow_code()) return;
    for (Index i = own.first; i < own.last; ++i) {
      const double level = (values[i] + plan_.range(i, own.noise_sd, exponent)) /
                           plan_.step(i, own.noise_sd, exponent);
      out.write(std::llround(level + own.dither[i - own.first]), plan_.bits[i]);
    }
  }

  void decode(Index shard, Cursor<const uint8_t> in, Sums& sums) const {
    const Layout own = layout(shard);
    const auto exponent = static_cast<int>(in.read(plan_.exponent_bits));
    if (exponent == overflow_code()) {
      throw mf::bad_input("shard ", shard, ": its coefficients are over ",
                          std::pow(plan_.growth, exponent - 1),
                          " times as large as assumed, which ",
                          "so few bits cannot convey; raise loss.signal_size or loss.bits");
    }
    const double noise = own.noise_sd * own.noise_sd;
    sums.widened += exponent > 0 ? 1 : 0;
    sums.far_widened += exponent > 1 ? 1 : 0;
    for (Index i = own.first; i < own.last; ++i) {
      const double planned = plan_.step(i, own.noise_sd);
      const double step = plan_.step(i, own.noise_sd, exponent);
      const double level = static_cast<double>(in.read(plan_.bits[i])) - own.dither[i - own.first];
      // A weight that followed the exponent would favour small values, and bias the mean.
      const double weight = 1 / (noise + planned * planned / 12);
      sums.weights[i] += weight;
      sums.values[i] += weight * (level * step - plan_.range(i, own.noise_sd, exponent));
      sums.surplus[i] += weight * (weight * (step * step - planned * planned)) / 12;
    }
  }

  void report(const Sums& sums) const {
    context_.report("bits/longest_message", static_cast<double>(plan_.longest));
    context_.report("bits/coefficients_sent", static_cast<double>((sums.weights > 0).count()));
    context_.report("bits/widened_messages", sums.widened);
    if (sums.far_widened > 0.01 * static_cast<double>(plan_.blocks.size())) {
      context_.warn(
          "the signal is larger than assumed: ", sums.widened, " shards widened their ",
          "range, so nothing was clipped, but a larger signal_size would be more precise");
    }
  }

  mf::Context context_;
  mf::Shards shards_;
  BitPlan plan_;
  std::vector<Index> blocks_;  // Of each shard.
};

}  // namespace sequence
