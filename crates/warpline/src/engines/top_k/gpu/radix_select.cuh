// Finds the entry at a rank, or at a running weight, by a histogram of one digit after another.
//
// Digits are those of the distance from the least code that is left, and once only one code is
// left, of the index. So the bits in which keys agree cost one pass, and ties need no care.
#pragma once
#include "engines/top_k/gpu/team.cuh"
#include "warp/reduce.cuh"

namespace warpline {

template <class T>
struct ClosedRange {
  T low, high;

  DEVICE bool has(T x) const { return x - low <= high - low; }
  DEVICE int shift() const { return greatest(64 - leading_zeros(high - low) - kBinBits, 0); }
  DEVICE ClosedRange bin(u32 digit) const {
    const T start = low + (T(digit) << shift());
    return {start, start + least<T>(high - start, (T(1) << shift()) - 1)};
  }
};

// The entries among which the wanted one lies.
struct Interval {
  ClosedRange<Code> codes;
  ClosedRange<Index> indices;
  // At most so many.
  u64 count;
  // The weight of those before them, and once it is known, that of all.
  u64 before, total;

  static DEVICE Interval of(Span span, Code last = kLastCode) {
    return {{0, last}, {span.begin, span.end - 1}, span.length(), 0, 0};
  }

  DEVICE bool has(Entry entry) const { return codes.has(entry.code) && indices.has(entry.index); }
  DEVICE bool has_one_code() const { return codes.low == codes.high; }
  DEVICE Span span() const { return {indices.low, indices.high + 1}; }
  DEVICE Entry last() const { return {indices.high, codes.high}; }

  // The second test ends a search whose keys another stream is changing.
  DEVICE bool has_more_than(u64 most) const {
    return count > most && !(has_one_code() && indices.low == indices.high);
  }
};

// The weight of a selection by rank.
struct One {
  DEVICE u64 operator()(Entry) const { return 1; }
};
template <class Weigh>
constexpr bool kIsWeighted = true;
template <>
constexpr bool kIsWeighted<One> = false;

// Keeps the bin in which the running weight first exceeds `target(total)`.
template <class Blocks, class From, class Weigh, class Target>
DEVICE Interval narrow(Blocks& team, const From& source, Interval interval, Weigh weigh,
                       Target target) {
  Tally& tally = Shared::of_block().tally;
  const bool by_index = interval.has_one_code();
  const int shift = by_index ? interval.indices.shift() : interval.codes.shift();
  const auto count = [&](u32 part) {
    tally.clear();
    sync_block();
    ClosedRange<Code> seen = {kLastCode, 0};
    team.part_of(source, part).for_each([&](Entry entry) {
      if (!interval.has(entry)) return;
      const u32 bin =
          (by_index ? entry.index - interval.indices.low : entry.code - interval.codes.low) >>
          shift;
      atomic_add(tally.counts + bin, Count(1));
      if constexpr (kIsWeighted<Weigh>) tally.add_weight(bin, weigh(entry));
      seen = {least(seen.low, entry.code), greatest(seen.high, entry.code)};
    });
    seen = {warp_least(seen.low), ~warp_least(~seen.high)};
    if (lane_index() == 0)
      atomic_max(&tally.inverted_least, ~seen.low), atomic_max(&tally.greatest, seen.high);
    team.hand_in(tally);
  };
  return team.pass(count, [&] {
    team.take_out(tally);
    Interval next = interval;
    const Crossing bin = first_past(
        kBins, [&](u32 at) { return kIsWeighted<Weigh> ? tally.weight(at) : tally.counts[at]; },
        [&](u64 sum) { return target(next.total ? next.total : sum) - next.before; });
    next.count = tally.counts[bin.at], next.before += bin.before;
    next.total = next.total ? next.total : bin.total;
    if (by_index) {
      next.indices = next.indices.bin(bin.at);
    } else {
      const auto [low, high] = next.codes.bin(bin.at);
      next.codes = {greatest<Code>(low, ~tally.inverted_least), least<Code>(high, tally.greatest)};
    }
    sync_block();
    return next;
  });
}

// The first entry at which the running weight exceeds `target(total)`. Once few enough are left,
// they are listed, and one block goes on with the list.
template <class Blocks, class Weigh, class Target>
DEVICE Entry select(Blocks& team, const Keys& keys, Span span, Weigh weigh, Target target) {
  Shared& shared = Shared::of_block();
  Interval interval = Interval::of(span);
  const auto source = [&] { return Source<Keys>{keys, interval.span()}; };
  while (interval.has_more_than(kCapacity))
    interval = narrow(team, source(), interval, weigh, target);

  List list = {shared.lists[0], 0};
  const auto make_list = [&](u32 part) {
    const auto is_left = [&](Entry entry) { return interval.has(entry); };
    list.count =
        least<u32>(collect(team.part_of(source(), part), list.entries, is_left), kCapacity);
    team.hand_in(list);
  };
  return team.pass(make_list, [&] {
    team.take_out(list);
    if (thread_index() == 0) shared.found = interval.last();
    Alone alone;
    while (interval.has_more_than(1)) interval = narrow(alone, list, interval, weigh, target);
    sync_block();
    list.for_each([&](Entry entry) {
      if (interval.has(entry)) shared.found = entry;
    });
    sync_block();
    return shared.found;
  });
}

template <class Blocks>
DEVICE Entry select_rank(Blocks& team, const Keys& keys, Span span, u64 rank) {
  return select(team, keys, span, One{}, [=](u64) { return rank; });
}

}  // namespace warpline
