// Reductions of unsigned integers over some lanes.
#pragma once
#include "warp/shuffle.cuh"

namespace warpline {

// Every lane gets the least of its `kLanes`, a power of two. The whole warp takes part.
template <int kLanes = kWarpSize, class T>
DEVICE T warp_least(T value) {
  if constexpr (kHasRedux && kLanes == kWarpSize && sizeof(T) <= 4) {
    return redux_min(value);
  } else if constexpr (kHasRedux && 2 * kLanes == kWarpSize && sizeof(T) <= 4) {
    const bool is_high = lane_index() >= kLanes;
    const u32 low = redux_min(is_high ? ~0u : value), high = redux_min(is_high ? value : ~0u);
    return is_high ? high : low;
  } else {
    UNROLL
    for (int span = 1; span < kLanes; span *= 2) value = least(value, shuffle_xor(value, span));
    return value;
  }
}

}  // namespace warpline
