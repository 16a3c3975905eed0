// Lists a strip's flagged items in order, so that neighbouring lanes can write neighbouring
// results.
#pragma once
#include "engines/single_pass/schedule.cuh"

namespace warpline {

// What a lane remembers of its items' flags.
struct LaneFlags {
  u32 mask;
  u32 so_far;  // how many this lane and those before it have

  // Flags past the strip's `count` items are dropped.
  static DEVICE LaneFlags among(u32 mask, int count) {
    const int own = least(greatest(count - lane_index() * kItems, 0), kItems);
    mask &= (1ull << own) - 1;
    return {mask, warp_inclusive_sum<u32>(count_ones(mask))};
  }
};

class Compaction {
 public:
  DEVICE Compaction(Stages& stages, LaneFlags flagged)
      : list_(in_register(stages.compaction[warp_index()])),
        count_(shuffle(flagged.so_far, kWarpSize - 1)) {
    const u32 first = in_register(lane_index() * kItems);
    u32 byte = 2 * (flagged.so_far - count_ones(flagged.mask));
    if (count_ <= kFew) {
      for (u32 left = flagged.mask; left; left &= left - 1)
        at_byte(byte) = first + trailing_zeros(left), byte += 2;
    } else {
      UNROLL
      for (int k = 0; k < kItems; k++) {
        if (flagged.mask >> k & 1) at_byte(byte) = first + k, byte += 2;
      }
    }
    sync_warp();
  }

  DEVICE int count() const { return count_; }
  // An item's place in the strip.
  DEVICE u32 operator[](u32 rank) const { return at_byte(2 * rank); }

  // Calls `write(slot, read(rank))` for the items whose slots, from `first` on, are below `end`.
  // The lanes' slots start at a multiple of their number, so that stores cover whole lines.
  template <int kDepth, class Read, class Write>
  DEVICE void copy(u64 first, u64 end, Read read, Write write) const {
    if (count_ == 0 || first >= end) return;
    const u32 count = least<u64>(count_, end - first);
    UNROLL_IF(false)
    for (int rank = lane_index() - first % kWarpSize; rank < int(count);
         rank += kDepth * kWarpSize) {
      decltype(read(0)) items[kDepth];
      // Without branches, the reads wait for shared memory together.
      UNROLL
      for (int d = 0; d < kDepth; d++) items[d] = read(least<u32>(rank + d * kWarpSize, count - 1));
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        if (u32(rank + d * kWarpSize) < count) write(first + rank + d * kWarpSize, items[d]);
      }
    }
  }

 private:
  // Up to so many, visiting the set bits is faster than testing all.
  static constexpr int kFew = kStripItems / 16;

  // The swizzle keeps lanes whose items are all flagged out of each other's banks.
  DEVICE u16& at_byte(u32 byte) const {
    return *reinterpret_cast<u16*>(reinterpret_cast<u8*>(list_) + (byte ^ (byte / 32 & 124)));
  }

  u16* list_;
  int count_;
};

}  // namespace warpline
