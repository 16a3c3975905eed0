// The bisection that `mod.rs` describes, for `kDepth` needles a thread.
//
// The items that its first `kNearSteps` can meet are kept in shared memory, as a heap.
#include "length.cuh"

// Mirrors `Arguments` in `gpu.rs`.
struct Arguments {
  const Key *sorted, *needles;
  Place* places;
  u64 row_needles;
  Length row_length, count;
};

using Size = If<kIsLong, u64, u32>;

DEVICE Size half_of(Size size) { return greatest<Size>(size / 2 - size / 1024, 1); }
DEVICE bool is_counted(Key item, Key needle) { return kUpper ? item <= needle : item < needle; }

// Below its top bit, a node's number spells the steps that lead to it.
DEVICE void fetch_heap(Key* heap, const Key* sorted, Size length) {
  for_each_in_block((1 << kNearSteps) - 1, [&](u32 at) {
    Size start = 0, size = length;
    for (int bit = 62 - leading_zeros(at + 1); bit >= 0 && size > 0; bit--) {
      start += (at + 1) >> bit & 1 ? half_of(size) : 0, size -= half_of(size);
    }
    if (size > 0) heap[at + 1] = Order::encode(sorted[start + half_of(size) - 1]);
  });
  sync_block();
}

KERNEL(kThreads, 1) search(const Arguments args) {
  constexpr u64 kTurn = kThreads * kDepth;
  const u64 count = args.count.get();
  const Size length = args.row_length.get();
  Key* const heap = static_cast<Key*>(shared_memory());
  if (block_index() * kTurn >= count) return;
  if (kNearSteps > 0) fetch_heap(heap, args.sorted, length);

  UNROLL_IF(false)
  for (u64 first = block_index() * kTurn + thread_index(); first < count;
       first += block_count() * kTurn) {
    Key needles[kDepth];
    const Key* rows[kDepth];
    Size starts[kDepth] = {}, size = length;
    u32 nodes[kDepth];
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      const u64 at = least(first + d * kThreads, count - 1);
      needles[d] = Order::encode(args.needles[at]), nodes[d] = 1;
      rows[d] = args.sorted + (kHasRows ? at / args.row_needles * length : 0);
    }
    for (int step = 0; step < kNearSteps && size > 0; step++, size -= half_of(size)) {
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        const bool moves = is_counted(heap[nodes[d]], needles[d]);
        nodes[d] += nodes[d] + moves, starts[d] += moves ? half_of(size) : 0;
      }
    }
    for (; size > 0; size -= half_of(size)) {
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        const Size middle = starts[d] + half_of(size);
        if (is_counted(Order::encode(rows[d][middle - 1]), needles[d])) starts[d] = middle;
      }
    }
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (first + d * kThreads < count) args.places[first + d * kThreads] = starts[d];
    }
  }
}
