// A few lanes sort the codes of a tiny segment by Batcher's bitonic network.
#pragma once
#include "engines/radix/gpu/arguments.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::kTinyItems, config::kTinyLanes;

constexpr int kTinyMost = kTinyLanes * kTinyItems;

// A team's codes. A lane's are neighbours, so most steps need no shuffle.
struct Network {
  using Code = If<sizeof(Key) <= 4, u32, u64>;

  Code own[kTinyItems];

  // All teams of the warp have so many lanes.
  DEVICE void sort(int lanes) {
    UNROLL
    for (int level = 0; 1 << level < kTinyMost; level++) {
      if (1 << level >= lanes * kTinyItems) break;
      UNROLL
      for (int bit = level; bit >= 0; bit--)
        step(bit == level ? (2 << bit) - 1 : 1 << bit, 1 << bit);
    }
  }

  // Whether any team of the warp has two equal codes among its first `count`.
  DEVICE bool has_ties(int lane, int count) const {
    const Code next = shuffle(own[0], lane_index() + 1);
    bool has_any = false;
    UNROLL
    for (int k = 1; k <= kTinyItems; k++)
      has_any |= (own[k - 1] == (k < kTinyItems ? own[k % kTinyItems] : next)) &
                 (k < count - lane * kTinyItems);
    return ballot(has_any);
  }

 private:
  // Orders each code with the one whose rank differs in these bits.
  DEVICE void step(int bits, int top_bit) {
    const int lanes = bits / kTinyItems, items = bits % kTinyItems;
    const bool takes_greater = lane_index() & top_bit / kTinyItems;
    const auto kept = [&](Code code, Code sent) {
      const Code other = shuffle_xor(sent, lanes);
      if (sizeof(Code) == 4) return takes_greater ? greatest(code, other) : least(code, other);
      return (other < code) != takes_greater ? other : code;
    };
    UNROLL
    for (int k = 0; k < kTinyItems; k++) {
      const int mirror = k ^ items;
      if (mirror < k) continue;
      const Code a = own[k], b = own[mirror];
      own[k] = lanes ? kept(a, b) : least(a, b);
      if (mirror > k) own[mirror] = lanes ? kept(b, a) : greatest(a, b);
    }
  }
};

}  // namespace warpline
