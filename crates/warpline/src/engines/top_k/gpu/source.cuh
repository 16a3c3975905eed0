// Where entries come from: a span of the keys or of their minima, some chunks of it, or a list.
#pragma once
#include "engines/top_k/gpu/entry.cuh"
#include "io/integers.cuh"
#include "io/loader.cuh"

namespace warpline {

using config::kByOffsets, config::kDepth, config::kThreads;

struct Span {
  Index begin, end;

  DEVICE Index length() const { return end - begin; }
  DEVICE bool has(Index at) const { return at - begin < length(); }
  DEVICE Span in_chunks_of(Index items) const { return {begin / items, (end + items - 1) / items}; }
};

struct Rows : config::Rows {
  DEVICE u64 size() const { return kByOffsets && *has_bad_offsets ? 0 : resolve(count); }

  DEVICE Span operator[](u64 row) const {
    const Integers starts = {offsets};
    if (kByOffsets) return {Index(starts[row]), Index(starts[row + 1])};
    const Index begin = row * length.most;
    return {begin, Index(begin + resolve(length))};
  }
};

template <class Form>
struct ItemOf {
  using Type = typename Form::Item;
};
template <>
struct ItemOf<lazy::Stored> {
  using Type = Key;
};

// If so, a thread needs few registers.
constexpr bool kHasNarrowEntries = sizeof(Entry) == 8 && !kIsLazy<LazyKeys>;

// The call's keys.
struct Keys {
  using Item = ItemOf<LazyKeys>::Type;
  using Unit = RowFetch<Item, LazyKeys, kUnitItems, config::kAccess>;

  const Strided& items;
  const Leaves& leaves;

  DEVICE Key operator[](Index at) const { return Loader<Key, LazyKeys>(items, leaves)[at]; }
  DEVICE Code code(Index at) const { return encode((*this)[at]); }
  DEVICE Unit start(Index first, Live live) const { return {items, leaves, 0, i64(first), live}; }

  DEVICE void finish(const Unit& unit, Index, Code (&codes)[kUnitItems]) const {
    Item own[kUnitItems];
    Key bits[kUnitItems];
    unit.finish(leaves, own);
    copy_bytes(bits, own, sizeof bits);
    UNROLL
    for (int k = 0; k < kUnitItems; k++) codes[k] = encode(bits[k]);
  }
};

// The least code of each chunk of the keys, or of the minima below.
struct Minima {
  struct alignas(WordOf<kUnitItems * sizeof(Key)>) Unit {
    Key codes[kUnitItems];
  };

  const Key* items;
  // These two chunks may reach into other rows. They count as the best, and so are looked into.
  Index left = ~Index(0), right = ~Index(0);

  DEVICE Code code(Index at) const { return at == left || at == right ? 0 : items[at]; }
  DEVICE Unit start(Index first, Live) const {
    return *reinterpret_cast<const Unit*>(items + first);
  }

  DEVICE void finish(const Unit& unit, Index first, Code (&codes)[kUnitItems]) const {
    UNROLL
    for (int k = 0; k < kUnitItems; k++)
      codes[k] = first + k == left || first + k == right ? 0 : unit.codes[k];
  }
};

// The entries of a span of one of those two levels: its aligned units, and a few at each end.
// If there are `parents`, it has only the units of the chunks that they name.
template <class Level, int kChunk = kUnitItems>
struct Source {
  static constexpr int kChunkDepth = kChunk / kUnitItems;

  Level level;
  Span span;
  const Entry* parents = nullptr;
  u32 parent_count = 0;

  // What the units cover. The ends have the rest.
  DEVICE Span inner() const {
    const Index begin = least<Index>((span.begin + kUnitItems - 1) & -kUnitItems, span.end);
    return {begin, greatest<Index>(begin, span.end & -kUnitItems)};
  }

  DEVICE Index units() const {
    const Index all = inner().length() / kUnitItems;
    return parents && all ? parent_count * kChunkDepth : all;
  }

  // Calls `visit(u, entry)` for `kDepth` units that lie `step` apart, with all their loads in
  // flight at once. There must be some units, but these need not be among them.
  // With `kByUnit`, a unit is one entry: its least code at its first index.
  template <bool kByUnit = false, class Visit>
  DEVICE void for_units(Index unit, int step, Visit visit) const {
    const Span inner = this->inner();
    typename Level::Unit loads[kDepth];
    Index firsts[kDepth];
    UNROLL
    for (int u = 0; u < kDepth; u++, unit += step) {
      Index first = inner.begin + unit * kUnitItems;
      if (parents) {
        first = inner.end;
        if (unit < units())
          first = parents[unit / kChunkDepth].index * kChunk + unit % kChunkDepth * kUnitItems;
      }
      loads[u] = level.start(inner.has(first) ? first : inner.begin, {0, kUnitItems});
      firsts[u] = first;
    }
    UNROLL
    for (int u = 0; u < kDepth; u++) {
      if (!inner.has(firsts[u])) continue;
      Code codes[kUnitItems];
      level.finish(loads[u], firsts[u], codes);
      UNROLL
      for (int k = 1; k < kUnitItems && kByUnit; k++) codes[0] = least(codes[0], codes[k]);
      UNROLL
      for (int k = 0; k < (kByUnit ? 1 : kUnitItems); k++) visit(u, Entry{firsts[u] + k, codes[k]});
    }
  }

  // The block visits all.
  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    for_all<false>([&](int, Entry entry) { visit(entry); });
  }

  // The same with the arguments of `for_units`.
  template <bool kByUnit, class Visit>
  DEVICE void for_all(Visit visit) const {
    const Span inner = this->inner();
    const Index before = inner.begin - span.begin, own = thread_index(),
                at = own < before ? span.begin + own : inner.end + own - before;
    const Code code = at < span.end ? level.code(at) : 0;
    UNROLL_IF(false)
    for (Index unit = thread_index(); unit < units(); unit += kDepth * kThreads)
      for_units<kByUnit>(unit, kThreads, visit);
    if (at < span.end) visit(0, Entry{at, code});
  }
};

struct List {
  Entry* entries;
  u32 count;

  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    UNROLL_IF(false)
    for (u32 at = thread_index(); at < count; at += kThreads) visit(entries[at]);
  }
};

}  // namespace warpline
