// A block finds the least few entries of a row. They lie in the chunks that have the least minima,
// so it goes down a tree of those, and reads a few chunks of each level whatever the data are.
#pragma once
#include "engines/top_k/gpu/radix_select.cuh"
#include "engines/top_k/gpu/sort.cuh"

namespace warpline {

using config::kChunk, config::kLevels, config::kLongestTop, config::kOwnMinima;

// Lowers a bound to about the `k`-th of the threads' minima, by bisection on its bits.
template <class From>
DEVICE Entry bound_by_minima(const From& source, u32 k, Entry given) {
  Entry own[kOwnMinima];
  UNROLL
  for (Entry& entry : own) entry = Entry::last();
  source.template for_all<true>(
      [&](int u, Entry unit) { own[u % kOwnMinima] = least(own[u % kOwnMinima], unit); });

  Entry bound = Entry::last();
  u32 reached = kOwnMinima * kThreads;
  const auto lower = [&](auto& number, auto bit) {
    UNROLL_IF(false)
    for (; bit > 0 && reached > k + k / 8; bit /= 2) {
      number ^= bit;
      u32 count = 0;
      UNROLL
      for (const Entry entry : own) count += sync_block_count(entry <= bound);
      if (count < k) {
        number ^= bit;
      } else {
        reached = count;
      }
    }
  };
  lower(bound.code, kLastCode / 2 + 1);
  bound.index >>= leading_zeros(source.span.end) - (64 - 8 * sizeof(Index));
  lower(bound.index, bound.index / 2 + 1);
  // A minimum may lie anywhere in its unit.
  bound.index = least(bound.index, source.span.end) + kUnitItems - 1;
  return least(bound, given);
}

// Leaves in `to` all entries up to a bound: at least `k` if there are so many, and no more than
// fit.
//
// It tries the bound that it is given, then one from the threads' minima, which is cheap and nearly
// always enough, and then selects. A short row needs no bound. A short level of the tree does, or
// all of the level below would be read.
template <class Level>
DEVICE List keep_least(const Source<Level, kChunk>& source, u32 k, Entry& bound, Entry* to,
                       bool is_short_row = false) {
  enum Step { kGiven, kOfThreads, kSelected };
  bool minima_help = 8 * k <= 5 * kOwnMinima * kThreads;
  UNROLL_IF(false)
  for (int step = source.parents || is_short_row ? kGiven : kOfThreads;; step++) {
    if (step == kOfThreads && !minima_help) step = kSelected;
    if (step == kOfThreads) {
      bound = bound_by_minima(source, k, bound);
    } else if (step == kSelected) {
      Alone alone;
      Interval interval = Interval::of(source.span, bound.code);
      while (interval.has_more_than(k + k / 8 - interval.before))
        interval = narrow(alone, source, interval, One{}, [=](u64) { return k - 1; });
      bound = interval.last();
    }
    const u32 count = collect(source, to, [&](Entry entry) { return entry <= bound; });
    if (count <= kCapacity || step == kSelected) return {to, least<u32>(count, kCapacity)};
    // Where most entries pass, as of sorted keys, each thread's minimum would bring its whole unit.
    const bool is_dense = count / kUnitItems > source.units() / 2;
    if (is_dense && k * kUnitItems >= kCapacity) minima_help = false;
  }
}

// At least the `k` least entries of a row, or all that it has, in order.
DEVICE List least_entries(const config::Tree& tree, const Keys& keys, Span row, u32 k) {
  auto& lists = Shared::of_block().lists;
  const auto span_at = [&](int level) {
    Span span = row;
    for (int below = 0; below < level; below++) span = span.in_chunks_of(kChunk);
    return span;
  };
  int level = 0;
  while (level < kLevels && span_at(level).length() > kLongestTop) level++;

  List kept = {};
  Entry bound = Entry::last();
  sync_block();  // The lists may be in use for the row before.
  UNROLL_IF(false)
  for (; level > 0; level--) {
    const Span span = span_at(level);
    const Minima minima = {pick(tree.levels, level - 1), span.begin, span.end - 1};
    // The chunks at the two ends may hold nothing of worth.
    kept = keep_least<Minima>({minima, span, kept.entries, kept.count}, k + 2, bound,
                              lists[level % kLists]);
    bound.index = (least(bound.index, span.end) + 1) * kChunk - 1;
  }
  kept = keep_least<Keys>({keys, row, kept.entries, kept.count}, k, bound, lists[0],
                          row.length() <= kThreads);
  sort(kept);
  return kept;
}

}  // namespace warpline
