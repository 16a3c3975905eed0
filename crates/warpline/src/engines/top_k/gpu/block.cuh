// A block's shared memory, and the steps that its threads take together.
#pragma once
#include "block/scan.cuh"
#include "engines/top_k/gpu/source.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::Count, config::kBinBits, config::kCapacity, config::kLists, config::kWeighs;

constexpr int kBins = 1 << kBinBits, kWarps = kThreads / kWarpSize;

// The histogram of one digit. An empty one is all zeros.
struct alignas(8) Tally {
  Code inverted_least, greatest;
  Count counts[kBins];
  // Atomics on 64 bits of shared memory are a loop, so the halves of the weights are added apart.
  u32 lows[kWeighs ? kBins : 1], highs[kWeighs ? kBins : 1];

  DEVICE u64 weight(u32 bin) const { return u64(highs[bin]) << 32 | lows[bin]; }
  DEVICE void add_weight(u32 bin, u64 amount) {
    const u32 carry = atomic_fetch_add(lows + bin, u32(amount)) + u32(amount) < u32(amount);
    if (const u32 rest = (amount >> 32) + carry) atomic_add(highs + bin, rest);
  }

  DEVICE void clear() {
    if (thread_index() == 0) inverted_least = greatest = 0;
    for_each_in_block(kBins, [&](u32 bin) {
      counts[bin] = 0;
      if (kWeighs) lows[bin] = highs[bin] = 0;
    });
  }

  DEVICE void add(const Tally& other) {
    if (thread_index() == 0)
      atomic_max(&inverted_least, other.inverted_least), atomic_max(&greatest, other.greatest);
    for_each_in_block(kBins, [&](u32 bin) {
      if (other.counts[bin] == 0) return;
      atomic_add(counts + bin, other.counts[bin]);
      if (kWeighs) add_weight(bin, other.weight(bin));
    });
  }
};

// Where a running sum first exceeds a target, and what it was before that.
struct Crossing {
  u64 at, before, total;
};

struct Shared {
  Entry lists[kLists][kCapacity];
  Tally tally;
  BlockScan<u64, kWarps> scan;
  Crossing crossing;
  Entry found;
  u32 word;

  static DEVICE Shared& of_block() {
    static_assert(sizeof(Shared) <= config::kSharedBytes, "`Block::shared_bytes` must bound this");
    return *static_cast<Shared*>(shared_memory());
  }
};

// What one thread computes between two barriers.
template <class Compute>
DEVICE u32 by_one_thread(Compute compute) {
  u32& word = Shared::of_block().word;
  sync_block();
  if (thread_index() == 0) word = compute();
  sync_block();
  return word;
}

struct Sums {
  u64 before, total;
};

DEVICE Sums block_sums(u64 own) {
  auto& scan = Shared::of_block().scan;
  Sums sums = {scan.exclusive_sum(own), 0};
  UNROLL
  for (const u64 total : scan.totals) sums.total += total;
  sync_block();
  return sums;
}

// The first of so many weights at which their running sum exceeds `target(total)`.
template <class Weight, class Target>
DEVICE Crossing first_past(u32 count, Weight weight, Target target) {
  const u32 each = (count + kThreads - 1) / kThreads, first = least(thread_index() * each, count),
            end = least(first + each, count);
  u64 own = 0;
  UNROLL_IF(false)
  for (u32 at = first; at < end; at++) own += weight(at);
  auto [before, total] = block_sums(own);
  if (total == 0) return {};
  const u64 goal = least<u64>(target(total), total - 1);
  Crossing& crossing = Shared::of_block().crossing;
  if (goal - before < own) {
    u32 at = first;
    UNROLL_IF(false)
    for (; at + 1 < end; at++) {
      const u64 after = before + weight(at);
      if (after > goal) break;
      before = after;
    }
    crossing = {at, before, total};
  }
  sync_block();
  return crossing;
}

// Lists the entries that it `keeps`, in any order, as far as they fit. Returns how many there are.
template <class From, class Keeps>
DEVICE u32 collect(const From& source, Entry* to, Keeps keeps) {
  u32& count = Shared::of_block().word;
  sync_block();
  if (thread_index() == 0) count = 0;
  sync_block();
  source.for_each([&](Entry entry) {
    if (!keeps(entry)) return;
    if (const u32 at = atomic_fetch_add(&count, 1u); at < kCapacity) to[at] = entry;
  });
  sync_block();
  return count;
}

}  // namespace warpline
