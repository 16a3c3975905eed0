// A few lanes hold a row. Each sorts its own keys, and each round takes the least of their first.
// By offsets, longer rows are listed for `few.cuh`.
#include "engines/top_k/gpu/arguments.cuh"
#include "warp/reduce.cuh"

namespace warpline {

using config::kAreFull, config::kItems, config::kLanes, config::kRounds;

// Batcher's odd-even merge sort.
DEVICE void sort(Code (&codes)[kItems]) {
  UNROLL
  for (int half = 1; half < kItems; half *= 2) {
    UNROLL
    for (int stride = half; stride > 0; stride /= 2) {
      UNROLL
      for (int low = 0; low < kItems; low++) {
        const int high = low + stride;
        if ((low / stride % 2 == 0) != (stride == half) || (low ^ high) >= 2 * half) continue;
        const Code lesser = least(codes[low], codes[high]);
        codes[high] = greatest(codes[low], codes[high]), codes[low] = lesser;
      }
    }
  }
}

// Keys past the row's end are the last of all, and lose ties by their places.
DEVICE void load(const Keys& keys, Index first, int count, Code (&codes)[kItems]) {
  Keys::Unit units[kItems / kUnitItems];
  UNROLL
  for (int k = 0; k < kItems; k += kUnitItems)
    units[k / kUnitItems] = keys.start(first + k, Live{0, count}.among(k, kUnitItems));
  UNROLL
  for (int k = 0; k < kItems; k += kUnitItems) {
    Code unit[kUnitItems];
    keys.finish(units[k / kUnitItems], first + k, unit);
    UNROLL
    for (int i = 0; i < kUnitItems; i++) codes[k + i] = k + i < count ? unit[i] : kLastCode;
  }
}

KERNEL(kThreads, kHasNarrowEntries ? 1536 / kThreads : 1)
take_from_short(const Arguments args, const Leaves leaves) {
  const Rows rows = {args.rows};
  const Keys keys = {args.rows.keys, leaves};
  const int lane = u32(thread_index()) % kLanes, first_lane = lane_index() - lane;
  const auto votes = [&](bool vote) {
    return u32(ballot(vote) >> first_lane) & ~0u >> (32 - kLanes);
  };
  const u64 row = (wide_block_index() * kThreads + thread_index()) / kLanes;
  if (row - first_lane / kLanes >= rows.size()) return;
  // Lanes that have no row read the last one with the others, and write nothing.
  const bool has_row = row < rows.size();
  Span span = rows[least(row, rows.size() - 1)];
  if (kByOffsets && span.length() > kLanes * kItems) {
    if (lane == 0 && has_row) args.longer[atomic_fetch_add(args.longer_count, 1ull)] = row;
    span = {};
  }
  Code codes[kItems], sorted[kItems];
  load(keys, span.begin + lane * kItems, kAreFull ? kItems : int(span.length()) - lane * kItems,
       codes);
  copy_bytes(sorted, codes, sizeof codes);
  sort(sorted);

  // Lane `r` learns the code of rank `r`, and the lanes that then had it first.
  Code code = 0;
  u32 holders = 1;
  int taken = 0;
  UNROLL
  for (int round = 0; round < kRounds; round++) {
    const Code best = warp_least<kLanes>(sorted[0]);
    const bool holds = sorted[0] == best && (kRounds <= kItems || taken < kItems);
    const u32 lanes = votes(holds);
    if (lane == round) code = best, holders = lanes;
    if (holds && !(lanes & ((1u << lane) - 1))) {
      UNROLL
      for (int k = 0; k < kItems; k++) sorted[k] = k + 1 < kItems ? sorted[k + 1] : kLastCode;
      taken++;
    }
  }

  // The sort carried no places. The key is the owner's first with that code, after those that it
  // gave in the rounds just before.
  const int owner = trailing_zeros(holders) % kLanes;
  const bool is_new =
      (shuffle(code, lane_index() - 1) != code) | (shuffle(owner, lane_index() - 1) != owner);
  u32 matches = 0;
  UNROLL
  for (int k = 0; k < kItems; k++)
    matches |= u32(shuffle(codes[k], first_lane + owner) == code) << k;
  UNROLL_IF(false)
  for (u32 starts = (votes(is_new) | 1) << (31 - lane); !(starts >> 31); starts *= 2)
    matches &= matches - 1;
  const int place = owner * kItems + trailing_zeros(matches);
  if (has_row && matches && lane >= int(args.first_rank) &&
      lane < least<int>(args.end_rank, span.length()))
    args.write(leaves, row, span, lane, keys[span.begin + place], span.begin + place);
}

}  // namespace warpline
