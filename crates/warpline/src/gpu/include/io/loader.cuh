// How a kernel reads an input and writes an output, which may be lazy. `io/pipeline.cuh` streams
// through these.
//
// Both take units of neighbouring items in two steps, so that a thread can start all its loads
// before it waits for any. A stored array's unit must be whole, and aligned to its widest word.
#pragma once
#include "io/lazy.cuh"
#include "io/length.cuh"

namespace warpline {

namespace config {
using LazyInput = LAZY_INPUT;
using LazyKeys = LAZY_KEYS;
using LazyOutput = LAZY_OUTPUT;
}  // namespace config

using config::LazyInput, config::LazyKeys, config::LazyOutput, config::Leaves, config::kUnitItems;

template <class Form>
constexpr bool kIsLazy = true;
template <>
constexpr bool kIsLazy<lazy::Stored> = false;

// One dense row. A `T` may be the bits of a lazy array's item, or of a few, or a word of one.
template <class T, class Form>
class Loader {
  using Item = typename Form::Item;
  // An item is so many `T`s, or the other way round.
  static constexpr int kParts = (sizeof(Item) + sizeof(T) - 1) / sizeof(T);
  static constexpr int kJoined = (sizeof(T) + sizeof(Item) - 1) / sizeof(Item);

 public:
  template <int kItems>
  using Unit = typename Form::template Unit<kItems>;

  DEVICE Loader(const void* first, const Leaves& leaves)
      : first_(u64(first) * kParts / kJoined), leaves_(leaves) {}
  DEVICE Loader(const Strided& input, const Leaves& leaves) : Loader(input.first, leaves) {}

  DEVICE Loader operator+(u64 count) const {
    Loader later = *this;
    later.first_ += count;
    return later;
  }

  template <int kItems>
  DEVICE Unit<kItems> start(u64 index, Live live = {0, kItems}) const {
    static_assert(sizeof(T) == sizeof(Item));
    Unit<kItems> unit;
    unit.start(leaves_, first_ + index, live);
    return unit;
  }

  template <int kItems>
  DEVICE void finish(const Unit<kItems>& unit, T (&items)[kItems]) const {
    Item own[kItems];
    unit.finish(leaves_, own);
    copy_bytes(items, own, sizeof items);
  }

  // Reads nothing unless it `is_live`. With `kStreams`, a stored item leaves the caches first.
  template <bool kStreams = false>
  DEVICE T get_or(bool is_live, i64 index, T otherwise) const {
    const u64 at = first_ + index;
    Item items[kJoined];
    T parts[kParts];
    lazy::read<Form>(leaves_, at / kParts * kJoined, {0, is_live ? kJoined : 0}, items);
    copy_bytes(parts, items, sizeof parts);
    return choose(is_live, pick(parts, at % kParts), otherwise);
  }

  DEVICE T operator[](u64 index) const { return get_or(true, index, {}); }

  DEVICE void prefetch(u64 index) const {
    lazy::prefetch_place(static_cast<const Form*>(nullptr), leaves_,
                         (first_ + index) / kParts * kJoined);
  }

 private:
  u64 first_;
  const Leaves& leaves_;
};

template <class T>
class Loader<T, lazy::Stored> {
 public:
  template <int kItems>
  struct Unit {
    using Word = If<kItems == 1, T, WordOf<kItems * sizeof(T)>>;
    Word words[kItems * sizeof(T) / sizeof(Word)];
  };

  DEVICE Loader(const void* first, const Leaves&) : items_(static_cast<const T*>(first)) {}
  DEVICE Loader(const Strided& input, const Leaves& leaves) : Loader(input.first, leaves) {}

  DEVICE Loader operator+(u64 count) const {
    Loader later = *this;
    later.items_ += count;
    return later;
  }

  template <int kItems>
  DEVICE Unit<kItems> start(u64 index) const {
    Unit<kItems> unit;
    const auto from = reinterpret_cast<const typename Unit<kItems>::Word*>(items_ + index);
    UNROLL
    for (u32 w = 0; w < sizeof unit / sizeof *from; w++) unit.words[w] = from[w];
    return unit;
  }

  template <int kItems>
  DEVICE void finish(const Unit<kItems>& unit, T (&items)[kItems]) const {
    if constexpr (kItems == 1) {
      items[0] = unit.words[0];
    } else {
      copy_bytes(items, unit.words, sizeof items);
    }
  }

  template <bool kStreams = false>
  DEVICE T get_or(bool is_live, i64 index, T otherwise) const {
    if constexpr (kStreams) return is_live ? load_streaming(items_ + index) : otherwise;
    return is_live ? items_[index] : otherwise;
  }

  DEVICE T operator[](u64 index) const { return items_[index]; }
  DEVICE const T* address(u64 index) const { return items_ + index; }
  DEVICE void prefetch(u64 index) const { warpline::prefetch(items_ + index); }

 private:
  const T* items_;
};

// The grid visits each position with its item. A thread has several loads in flight.
template <int kThreads, class T, class Form, class Visit>
DEVICE void for_each_item(const Loader<T, Form>& input, u64 length, Visit visit) {
  constexpr int kDepth = sizeof(T) <= 4 ? 8 : sizeof(T) <= 16 ? 4 : 1;
  UNROLL_IF(false)
  for (u64 first = u64(block_index()) * kDepth * kThreads + thread_index(); first < length;
       first += u64(block_count()) * kDepth * kThreads) {
    T items[kDepth];
    UNROLL
    for (int d = 0; d < kDepth; d++)
      items[d] = input.get_or(first + d * kThreads < length, first + d * kThreads, {});
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (first + d * kThreads < length) visit(first + d * kThreads, items[d]);
    }
  }
}

// A `Fetch` from an input that may be lazy. Its unit need not be whole.
template <class T, class Form, int kItems, Access, bool = false>
struct RowFetch {
  typename Form::template Unit<kItems> unit;

  RowFetch() = default;
  DEVICE RowFetch(const Strided& from, const Leaves& leaves, u64 row, i64 index, Live live)
      : unit(
            Loader<T, Form>(from, leaves).template start<kItems>(row * from.stride + index, live)) {
  }
  DEVICE void finish(const Leaves& leaves, T (&items)[kItems]) const { unit.finish(leaves, items); }
};

template <class T, int kItems, Access kAccess, bool kStreams>
struct RowFetch<T, lazy::Stored, kItems, kAccess, kStreams> {
  Fetch<T, kItems, kAccess, kStreams> unit;

  RowFetch() = default;
  DEVICE RowFetch(const Strided& from, const Leaves&, u64 row, i64 index, Live live)
      : unit(from, row, index, live) {}
  DEVICE void finish(const Leaves&, T (&items)[kItems]) const { unit.finish(items); }
};

// One dense row of results. A lazy one's `start` loads what its operator reads beside them.
template <class T, class Form>
class Storer {
 public:
  template <int kItems>
  using Unit = typename Form::template Unit<kItems>;

  DEVICE Storer(void* first, const Leaves& leaves) : first_(u64(first)), leaves_(leaves) {}
  DEVICE Storer(const Strided& output, const Leaves& leaves) : Storer(output.first, leaves) {}

  template <int kItems>
  DEVICE Unit<kItems> start(u64 index, Live live = {0, kItems}) const {
    Unit<kItems> unit;
    unit.start(leaves_, first_ + index, live);
    return unit;
  }

  template <int kItems>
  DEVICE void store(const Unit<kItems>& unit, u64, const T (&results)[kItems]) const {
    unit.store(leaves_, results);
  }

  DEVICE void prefetch(u64 index) const {
    lazy::prefetch_place(static_cast<const Form*>(nullptr), leaves_, first_ + index);
  }

  // With `kStreams`, a stored result leaves the caches first.
  template <bool kStreams = false>
  DEVICE void put(u64 index, T result) const {
    const T results[] = {result};
    store(start<1>(index), index, results);
  }

 private:
  u64 first_;
  const Leaves& leaves_;
};

template <class T>
class Storer<T, lazy::Stored> {
 public:
  template <int kItems>
  struct Unit {};

  DEVICE Storer(void* first, const Leaves&) : items_(static_cast<T*>(first)) {}
  DEVICE Storer(const Strided& output, const Leaves& leaves) : Storer(output.first, leaves) {}

  template <int kItems>
  DEVICE Unit<kItems> start(u64) const {
    return {};
  }

  template <int kItems>
  DEVICE void store(Unit<kItems>, u64 index, const T (&results)[kItems]) const {
    if constexpr (kItems == 1) {
      put(index, results[0]);
    } else {
      store_unit<Access::Aligned>(u64(items_ + index), sizeof(T), {0, kItems}, results);
    }
  }

  template <bool kStreams = false>
  DEVICE void put(u64 index, T result) const {
    if constexpr (kStreams) {
      store_streaming(items_ + index, result);
    } else {
      items_[index] = result;
    }
  }

  DEVICE T* address(u64 index) const { return items_ + index; }
  DEVICE void prefetch(u64) const {}

 private:
  T* items_;
};

}  // namespace warpline
