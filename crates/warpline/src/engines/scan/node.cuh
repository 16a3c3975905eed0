// The nodes of a scan's tree.
#pragma once
#include "config.cuh"
#include "grid/carry.cuh"

namespace warpline {

using config::Key, config::Value, config::combine, config::is_flagged, config::published,
    config::kKeyed;

// A partial result. By key, it also says whether a run starts within it.
template <bool>
struct Partial {
  Value value;
};
template <>
struct Partial<true> {
  Value value;
  u32 run_starts;  // any bits, so that a thread's flags fold into one test of its mask
};
template <>
constexpr int kDataBytes<Partial<true>> = (sizeof(Value) + 3) / 4 * 4 + 4;
using Node = Partial<kKeyed>;

struct Join {
  DEVICE Partial<false> operator()(Partial<false> l, Partial<false> r) const {
    return {combine(l.value, r.value)};
  }
  DEVICE Partial<true> operator()(Partial<true> l, Partial<true> r) const {
    return {choose(r.run_starts, r.value, combine(l.value, r.value)), l.run_starts | r.run_starts};
  }
};

template <bool kResumes>
DEVICE auto carry_of(const config::CarryState& state, u64 line, u64 length, u64 tile_items) {
  if constexpr (kResumes) {
    return Carry<Node>(state, line, length, tile_items);
  } else {
    return NoCarry<Node>{};
  }
}

struct StartsRun {
  DEVICE bool operator()(Key earlier, Key key) const { return is_flagged(earlier, key); }
};

// Makes leaves of a thread's items, whose values are set. By key, the initial value opens every
// run.
template <bool kByKey, int kCount>
DEVICE void open_runs(Partial<kByKey> (&leaves)[kCount], u32 starts, Prefix<Value> init) {
  if constexpr (kByKey) {
    UNROLL
    for (int k = 0; k < kCount; k++) leaves[k].run_starts = starts & 1u << k;
    if (!init.present) return;
    UNROLL
    for (auto& leaf : leaves) {
      if (leaf.run_starts) leaf.value = combine(init.value, leaf.value);
    }
  }
}

}  // namespace warpline
