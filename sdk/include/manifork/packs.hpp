// A number for each of many small problems, which are then solved side by side by scalar formulas.
#pragma once

#include <array>
#include <cstring>

#include "manifork/simd.hpp"

namespace mf::simd {

// Several vectors, so that the processor has other work while it waits for a root or a quotient.
template <Index vectors>
class Pack {
 public:
  static constexpr Index size = vectors * lane_count;
  using Numbers = std::array<double, size>;

  struct Mask {
    std::array<hn::Mask<hn::ScalableTag<double>>, vectors> parts;

    friend Mask operator&&(Mask a, const Mask& b) {
      for (Index k = 0; k < vectors; ++k) a.parts[k] = hn::And(a.parts[k], b.parts[k]);
      return a;
    }

    friend Mask operator!(Mask a) {
      for (Index k = 0; k < vectors; ++k) a.parts[k] = hn::Not(a.parts[k]);
      return a;
    }

    friend bool any(const Mask& mask) {
      auto found = mask.parts[0];
      for (Index k = 1; k < vectors; ++k) found = hn::Or(found, mask.parts[k]);
      return !hn::AllFalse(tag, found);
    }
  };

  Pack() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): formulas then read as they do for doubles.
  Pack(double value) : Pack(each([&](Index) { return all(value); })) {}

  static Pack load(const double* values) {
    return each([&](Index k) { return simd::load(values + k * lane_count); });
  }

  void store(double* values) const {
    for (Index k = 0; k < vectors; ++k) simd::store(parts_[k], values + k * lane_count);
  }

  Numbers numbers() const {
    Numbers values;
    store(values.data());
    return values;
  }

  Lanes& part(Index k) { return parts_[k]; }
  Lanes part(Index k) const { return parts_[k]; }

  double get(Index lane) const {
    double value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + lane * sizeof value, sizeof value);
    return value;
  }

  void set(Index lane, double value) {
    std::memcpy(reinterpret_cast<char*>(this) + lane * sizeof value, &value, sizeof value);
  }

  double sum() const {
    Lanes lanes = parts_[0];
    for (Index k = 1; k < vectors; ++k) lanes += parts_[k];
    return total(lanes);
  }

  double greatest() const {
    Lanes lanes = parts_[0];
    for (Index k = 1; k < vectors; ++k) lanes = hn::Max(lanes, parts_[k]);
    return hn::GetLane(hn::MaxOfLanes(tag, lanes));
  }

  [[gnu::always_inline]] friend Pack operator+(const Pack& a, const Pack& b) {
    return each([&](Index k) { return a.parts_[k] + b.parts_[k]; });
  }
  [[gnu::always_inline]] friend Pack operator-(const Pack& a, const Pack& b) {
    return each([&](Index k) { return a.parts_[k] - b.parts_[k]; });
  }
  [[gnu::always_inline]] friend Pack operator*(const Pack& a, const Pack& b) {
    return each([&](Index k) { return a.parts_[k] * b.parts_[k]; });
  }
  [[gnu::always_inline]] friend Pack operator/(const Pack& a, const Pack& b) {
    return each([&](Index k) { return a.parts_[k] / b.parts_[k]; });
  }
  [[gnu::always_inline]] friend Pack operator-(const Pack& a) {
    return each([&](Index k) { return hn::Neg(a.parts_[k]); });
  }
  [[gnu::always_inline]] Pack& operator+=(const Pack& other) { return *this = *this + other; }
  [[gnu::always_inline]] Pack& operator-=(const Pack& other) { return *this = *this - other; }

  // a b + c and c - a b, which not every compiler would fuse.
  [[gnu::always_inline]] friend Pack mul_add(const Pack& a, const Pack& b, const Pack& c) {
    return each([&](Index k) { return hn::MulAdd(a.parts_[k], b.parts_[k], c.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack neg_mul_add(const Pack& a, const Pack& b, const Pack& c) {
    return each([&](Index k) { return hn::NegMulAdd(a.parts_[k], b.parts_[k], c.parts_[k]); });
  }

  [[gnu::always_inline]] friend Mask operator<(const Pack& a, const Pack& b) {
    Mask less;
    for (Index k = 0; k < vectors; ++k) less.parts[k] = a.parts_[k] < b.parts_[k];
    return less;
  }
  [[gnu::always_inline]] friend Mask operator>(const Pack& a, const Pack& b) { return b < a; }

  [[gnu::always_inline]] friend Pack choose(const Mask& mask, const Pack& yes, const Pack& no) {
    return each(
        [&](Index k) { return hn::IfThenElse(mask.parts[k], yes.parts_[k], no.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack min(const Pack& a, const Pack& b) {
    return each([&](Index k) { return hn::Min(a.parts_[k], b.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack max(const Pack& a, const Pack& b) {
    return each([&](Index k) { return hn::Max(a.parts_[k], b.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack abs(const Pack& a) {
    return each([&](Index k) { return hn::Abs(a.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack sqrt(const Pack& a) {
    return each([&](Index k) { return hn::Sqrt(a.parts_[k]); });
  }
  // Meaningless, and not NaN, unless the number is positive and finite.
  [[gnu::always_inline]] friend Pack log(const Pack& a) {
    return each([&](Index k) { return hn::Log(tag, a.parts_[k]); });
  }
  [[gnu::always_inline]] friend Pack log1p(const Pack& a) {
    return each([&](Index k) { return hn::Log1p(tag, a.parts_[k]); });
  }
  // For a sine of at least 0.
  [[gnu::always_inline]] friend Pack atan2(const Pack& sine, const Pack& cosine) {
    return each([&](Index k) { return angle(sine.parts_[k], cosine.parts_[k]); });
  }

 private:
  template <class Part>
  [[gnu::always_inline]] static Pack each(Part part) {
    Pack pack;
#pragma GCC unroll 8
    for (Index k = 0; k < vectors; ++k) pack.parts_[k] = part(k);
    return pack;
  }

  std::array<Lanes, vectors> parts_;
};

}  // namespace mf::simd
