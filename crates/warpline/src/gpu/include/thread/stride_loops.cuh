// Block-stride and grid-stride loops. They are for set-up and odd ends, so they stay rolled: a
// short launch waits for every instruction that it fetches.
#pragma once
#include "arch.cuh"

namespace warpline {

template <class Visit>
DEVICE void for_each_in_block(u32 count, Visit visit) {
  UNROLL_IF(false)
  for (u32 at = thread_index(); at < count; at += block_threads()) visit(at);
}

// Asks L2 for so many items, a line for each thread.
template <class T>
DEVICE void prefetch_in_block(const T* first, u32 count) {
  constexpr u32 kLine = 128 / sizeof(T);
  for_each_in_block((count + kLine - 1) / kLine, [&](u32 line) { prefetch(first + line * kLine); });
}

template <class Visit>
DEVICE void for_each_in_grid(u64 count, Visit visit) {
  const u64 threads = u64(block_count()) * block_threads();
  UNROLL_IF(false)
  for (u64 at = u64(block_index()) * block_threads() + thread_index(); at < count; at += threads)
    visit(at);
}

}  // namespace warpline
