// A block sorts a list of distinct entries.
#pragma once
#include "engines/top_k/gpu/block.cuh"
#include "thread/merge_path.cuh"

namespace warpline {

// A few lanes count the entries before each. It has two barriers, and little code to fetch.
DEVICE void sort_by_counting(List list) {
  u32 lanes = 8;
  while (lanes * list.count > kThreads) lanes /= 2;
  const u32 at = u32(thread_index()) >> trailing_zeros(lanes), part = thread_index() & (lanes - 1);
  Entry own = {};
  u32 rank = 0;
  if (at < list.count) {
    own = list.entries[at];
    for (u32 other = part; other < list.count; other += lanes) rank += list.entries[other] < own;
  }
  UNROLL_IF(false)
  for (u32 span = 1; span < lanes; span *= 2) rank += shuffle_xor(rank, span);
  sync_block();
  if (at < list.count && part == 0) list.entries[rank] = own;
  sync_block();
}

// Each thread sorts a few neighbours, and then runs are merged in pairs.
DEVICE void sort_by_merging(List list) {
  // An odd number keeps the threads out of each other's banks.
  constexpr int kOwn = kCapacity / kThreads | 1;
  const int count = list.count, first = thread_index() * kOwn;
  Entry own[kOwn];
  UNROLL
  for (int k = 0; k < kOwn; k++)
    own[k] = first + k < count ? list.entries[first + k] : Entry{~Index(0), ~Code(0)};
  UNROLL
  for (int round = 0; round < kOwn; round++) {
    UNROLL
    for (int k = 1 + round % 2; k < kOwn; k += 2) {
      const Entry a = own[k - 1], b = own[k];
      own[k - 1] = choose(b < a, b, a), own[k] = choose(b < a, a, b);
    }
  }
  UNROLL_IF(false)
  for (int threads = 1;; threads *= 2) {
    const int run = threads * kOwn;
    UNROLL
    for (int k = 0; k < kOwn; k++) {
      if (first + k < count) list.entries[first + k] = own[k];
    }
    sync_block();
    if (run >= count) return;
    if (first < count) {
      const int start = (thread_index() & -2 * threads) * kOwn, middle = least(start + run, count);
      MergeCursor<Entry, EntryLess> cursor(list.entries, {start, middle},
                                           {middle, least(middle + run, count)}, first - start);
      UNROLL
      for (Entry& entry : own) cursor.take(list.entries, entry);
    }
    sync_block();
  }
}

// A barrier must come before it.
DEVICE void sort(List list) {
  list.count <= least(kThreads, 128) ? sort_by_counting(list) : sort_by_merging(list);
}

}  // namespace warpline
