// Vector mathematics for plugins that link Highway. It compiles for the library's own CPU level.
#pragma once

// First, for its workaround around the intrinsics header.
#include "manifork/arrays.hpp"
// clang-format off
#include <hwy/highway.h>
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

#include <numbers>

namespace mf::simd {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<double> tag;
using Lanes = hn::Vec<hn::ScalableTag<double>>;
inline constexpr auto lane_count = static_cast<Index>(hn::MaxLanes(tag));

inline Lanes load(const double* values) { return hn::LoadU(tag, values); }
inline void store(Lanes lanes, double* values) { hn::StoreU(lanes, tag, values); }
inline Lanes all(double value) { return hn::Set(tag, value); }
inline double total(Lanes lanes) { return hn::GetLane(hn::SumOfLanes(tag, lanes)); }

// atan2(across, along) for across >= 0: in [0, pi], and accurate near both ends.
inline Lanes angle(Lanes across, Lanes along) {
  const Lanes length = hn::Abs(along);
  Lanes result = hn::Atan(tag, hn::Min(across, length) / hn::Max(across, length));
  result = hn::IfThenElse(across > length, all(std::numbers::pi / 2) - result, result);
  return hn::IfThenElse(along < all(0), all(std::numbers::pi) - result, result);
}

}  // namespace mf::simd
