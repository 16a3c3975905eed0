// The forms of lazy arrays, from which `access/lazy/gpu.rs` makes a type for each.
//
// A form has no data. It finds its numbers in the kernel's `Leaves`, from word `kAt` on. It has:
//   Item                          the type of its items
//   Unit<kItems>                  some neighbouring items, on their way
//     start(leaves, place, live)  starts the loads, and waits for none but a gather's indices
//     finish(leaves, items)       gives the items; those that are not live are anything
#pragma once
#include "io/fetch.cuh"

namespace warpline::lazy {

using config::Leaves;

// Stands for an array that is not lazy.
struct Stored;

// Turns a place into an offset. `kStep` is the innermost stride if that is 0 or 1, and units of up
// to `kLongestRun` items stay within the innermost axis.
//
// Its words are that stride, and for each further axis the size of the one before it, the
// multiplier and shift that divide by that, and its own stride.
template <int kAt, int kAxes, int kStep, int kLongestRun, bool kIsLong>
struct Layout {
  static constexpr bool kIsRepeated = kStep == 0, kIsAdjacent = kStep == 1;
  template <int kItems>
  static constexpr int kRun = kItems < kLongestRun ? kItems : kLongestRun;

  static DEVICE i64 step(const Leaves& leaves) { return kStep < 2 ? kStep : leaves.words[kAt]; }

  static DEVICE i64 offset(const Leaves& leaves, u64 place) {
    If<kIsLong || kAxes == 1, u64, u32> rest = place;
    i64 offset = 0, stride = step(leaves);
    UNROLL
    for (int at = kAt + 1; at < kAt + 3 * kAxes - 2; at += 3) {
      const decltype(rest) size = leaves.words[at];
      const u64 magic = leaves.words[at + 1];
      const decltype(rest) outer =
          kIsLong ? rest / size : ((u64(rest) * u32(magic) >> 32) + rest) >> (magic >> 32);
      offset += i64(rest - outer * size) * stride;
      rest = outer, stride = leaves.words[at + 2];
    }
    return offset + i64(rest) * stride;
  }
};

// How to access a unit of adjacent items, where those of up to `kAligned` are aligned.
template <class T, int kItems, int kAligned>
DEVICE constexpr Access adjacent() {
  constexpr int kWord = sizeof(WordOf<kItems * sizeof(T)>);
  if (kItems * sizeof(T) > 64 || kWord <= alignof(T)) return Access::Itemwise;
  if (kItems <= kAligned) return Access::Aligned;
  return kWord == sizeof(Vector) && kItems > 1 ? Access::Shifted : Access::Itemwise;
}

// A view. Its words are the address of offset 0, and the view's start and size.
template <class T, int kAt, int kAligned>
struct Memory {
  using Item = T;
  template <int kItems>
  static constexpr Access kAdjacent = adjacent<T, kItems, kAligned>();

  static DEVICE config::Strided from(const Leaves& leaves, i64 offset, i64 step) {
    const u64 first = leaves.words[kAt] + offset * sizeof(T);
    return {reinterpret_cast<u8*>(first), step * i64(sizeof(T)), 0, leaves.words[kAt + 1],
            leaves.words[kAt + 2]};
  }
};

// A unit in runs, each of which is fetched on its own.
template <class T, int kItems, int kRun, Access kAccess>
struct Runs {
  Fetch<T, kRun, kAccess> runs[kItems / kRun];

  DEVICE void finish(const Leaves&, T (&items)[kItems]) const {
    UNROLL
    for (int r = 0; r < kItems / kRun; r++) {
      T run[kRun];
      runs[r].finish(run);
      UNROLL
      for (int k = 0; k < kRun; k++) items[r * kRun + k] = run[k];
    }
  }
};

template <class View, class Places>
struct Strided {
  using Item = typename View::Item;
  template <int kRun>
  static constexpr Access kAccess = Places::kIsRepeated   ? Access::Repeated
                                    : Places::kIsAdjacent ? View::template kAdjacent<kRun>
                                                          : Access::Itemwise;

  template <int kItems, int kRun = Places::template kRun<kItems>>
  struct Unit : Runs<Item, kItems, kRun, kAccess<kRun>> {
    DEVICE void start(const Leaves& leaves, u64 place, Live live) {
      UNROLL
      for (int r = 0; r < kItems / kRun; r++) {
        const i64 offset = Places::offset(leaves, place + r * kRun);
        this->runs[r] = {View::from(leaves, offset, Places::step(leaves)), 0, 0,
                         kRun == kItems ? live : live.among(r * kRun, kRun)};
      }
    }
  };
};

// Starts a unit and waits for it.
template <class Form, int kItems>
DEVICE void read(const Leaves& leaves, u64 place, Live live, typename Form::Item (&items)[kItems]) {
  typename Form::template Unit<kItems> unit;
  unit.start(leaves, place, live);
  unit.finish(leaves, items);
}

// What a gather reads of its table, in runs. A lazy table is read as any form is.
template <class Table, int kItems, int kRun>
struct TableRuns {
  using Item = typename Table::Item;
  typename Table::template Unit<kRun> runs[kItems / kRun];

  DEVICE void start_run(int r, const Leaves& leaves, i64 offset, Live live) {
    runs[r].start(leaves, offset, live);
  }

  DEVICE void finish(const Leaves& leaves, Item (&items)[kItems]) const {
    UNROLL
    for (int r = 0; r < kItems / kRun; r++) {
      Item run[kRun];
      runs[r].finish(leaves, run);
      copy_bytes(items + r * kRun, run, sizeof run);
    }
  }
};

template <class T, int kAt, int kAligned, int kItems, int kRun>
struct TableRuns<Memory<T, kAt, kAligned>, kItems, kRun>
    : Runs<T, kItems, kRun, adjacent<T, kRun, kAligned>()> {
  // A fetch of no live items gives zeros.
  DEVICE void start_run(int r, const Leaves& leaves, i64 offset, Live live) {
    this->runs[r] = {Memory<T, kAt, kAligned>::from(leaves, offset, 1), 0, 0, live};
  }
};

// Its words are the width and the bound of the indices. `Positions` gives the position of a place's
// index, and `Offsets` where its item would lie if that index were zero.
template <class Table, int kAt, class Indices, class Positions, class Offsets>
struct Gathered {
  using Item = typename Table::Item;
  using Index = typename Indices::Item;
  static constexpr bool kIsWide = Positions::kIsRepeated;

  template <int kItems, int kRun = kIsWide ? Positions::template kRun<kItems> : 1>
  struct Unit : TableRuns<Table, kItems, kRun> {
    DEVICE void start(const Leaves& leaves, u64 place, Live live) {
      const u64 width = kIsWide ? leaves.words[kAt] : 1, bound = leaves.words[kAt + 1];
      Index indices[kItems / kRun];
      if constexpr (kIsWide) {
        UNROLL
        for (int r = 0; r < kItems / kRun; r++) {
          Index index[1];
          read<Indices>(leaves, Positions::offset(leaves, place + r * kRun),
                        {0, live.among(r * kRun, kRun).any()}, index);
          indices[r] = index[0];
        }
      } else {
        read<Indices>(leaves, place, live, indices);
      }
      UNROLL
      for (int r = 0; r < kItems / kRun; r++) {
        const i64 offset = Offsets::offset(leaves, place + r * kRun) + u64(indices[r]) * width;
        this->start_run(r, leaves, offset,
                        choose(u64(indices[r]) < bound, live.among(r * kRun, kRun), Live{}));
      }
    }
  };
};

// Its words are the bytes' address and the first item's bit.
template <int kAt>
struct Bits {
  using Item = u8;

  template <int kItems>
  struct Unit {
    static constexpr int kBytes = (kItems + 14) / 8;
    u8 bytes[kBytes];
    u32 shift;

    DEVICE void start(const Leaves& leaves, u64 place, Live live) {
      const u64 bit = leaves.words[kAt + 1] + place;
      const u8* const first = reinterpret_cast<const u8*>(leaves.words[kAt] + bit / 8);
      shift = bit % 8;
      UNROLL
      for (int b = 0; b < kBytes; b++)
        bytes[b] = live.among(8 * b - int(shift), 8).any() ? load_global(first + b) : 0;
    }

    DEVICE void finish(const Leaves&, u8 (&items)[kItems]) const {
      static_assert(kBytes <= 4);
      u32 bits = 0;
      UNROLL
      for (int b = 0; b < kBytes; b++) bits |= u32(bytes[b]) << 8 * b;
      UNROLL
      for (int k = 0; k < kItems; k++) items[k] = bits >> shift >> k & 1;
    }
  };
};

// Each place's offset.
template <class Places>
struct Index {
  using Item = u64;

  template <int kItems, int kRun = Places::template kRun<kItems>>
  struct Unit {
    u64 place;

    DEVICE void start(const Leaves&, u64 first, Live) { place = first; }
    DEVICE void finish(const Leaves& leaves, u64 (&items)[kItems]) const {
      UNROLL
      for (int k = 0; k < kItems; k++)
        items[k] = Places::offset(leaves, place + k - k % kRun) + k % kRun * Places::step(leaves);
    }
  };
};

// Its words are its value.
template <class T, int kAt>
struct Constant {
  using Item = T;

  template <int kItems>
  struct Unit {
    DEVICE void start(const Leaves&, u64, Live) {}
    DEVICE void finish(const Leaves& leaves, T (&items)[kItems]) const {
      UNROLL
      for (T& item : items) copy_bytes(&item, leaves.words + kAt, sizeof item);
    }
  };
};

// The two forms of outputs. A unit of one has `store` in place of `finish`. Their word is their
// address.
struct Target {
  u64 place;
  Live live;

  DEVICE void start(const Leaves&, u64 first, Live which) { place = first, live = which; }
};

template <class T, int kAt, int kAligned>
struct Output {
  using Item = T;

  template <int kItems>
  struct Unit : Target {
    DEVICE void store(const Leaves& leaves, const T (&items)[kItems]) const {
      const u64 address = leaves.words[kAt] + place * sizeof(T);
      store_unit<adjacent<T, kItems, kAligned>()>(address, sizeof(T), live, items);
    }
  };
};

// A unit is one byte.
template <int kAt>
struct BitsOutput {
  using Item = bool;

  template <int kItems>
  struct Unit : Target {
    DEVICE void store(const Leaves& leaves, const bool (&items)[8]) const {
      u32 byte = 0;
      UNROLL
      for (int k = 0; k < 8; k++) byte |= u32(live.has(k) & items[k]) << k;
      if (live.any()) store_global(reinterpret_cast<u8*>(leaves.words[kAt] + place / 8), u8(byte));
    }
  };
};

template <class Form>
constexpr bool kIsOutput = false;
template <class T, int kAt, int kAligned>
constexpr bool kIsOutput<Output<T, kAt, kAligned>> = true;
template <int kAt>
constexpr bool kIsOutput<BitsOutput<kAt>> = true;

// A unit of each of an operator's arrays.
template <int kItems, class... Forms>
struct Units {
  DEVICE void start(const Leaves&, u64, Live) {}
  template <class Apply, class... Arrays>
  DEVICE void with_items(const Leaves&, Apply apply, Arrays&... arrays) const {
    UNROLL
    for (int k = 0; k < kItems; k++) apply(k, arrays[k]...);
  }
};

template <int kItems, class First, class... Rest>
struct Units<kItems, First, Rest...> {
  typename First::template Unit<kItems> first;
  Units<kItems, Rest...> rest;

  DEVICE void start(const Leaves& leaves, u64 place, Live live) {
    first.start(leaves, place, live), rest.start(leaves, place, live);
  }

  // Calls `apply(k, items&...)` for each place, and then stores the outputs' items.
  template <class Apply, class... Arrays>
  DEVICE void with_items(const Leaves& leaves, Apply apply, Arrays&... arrays) const {
    typename First::Item items[kItems];
    if constexpr (!kIsOutput<First>) first.finish(leaves, items);
    rest.with_items(leaves, apply, arrays..., items);
    if constexpr (kIsOutput<First>) first.store(leaves, items);
  }
};

// `kFunction` takes an item of each form, and a reference to its result.
template <auto kFunction, class T, class... Forms>
struct Mapped {
  using Item = T;

  template <int kItems>
  struct Unit : Units<kItems, Forms...> {
    DEVICE void finish(const Leaves& leaves, T (&results)[kItems]) const {
      this->with_items(leaves, [&](int k, auto&... items) { kFunction(items..., results[k]); });
    }
  };
};

// Its last forms are outputs. `kFunction` first takes a kernel's result, if `store` is given those.
template <auto kFunction, class... Forms>
struct Finish {
  template <int kItems>
  struct Unit : Units<kItems, Forms...> {
    template <class... Results>
    DEVICE void store(const Leaves& leaves, const Results&... results) const {
      this->with_items(leaves, [&](int k, auto&... items) { kFunction(results[k]..., items...); });
    }
  };
};

// Asks L2 for what a place reads of its strided arrays.
template <class Form>
DEVICE void prefetch_place(const Form*, const Leaves&, u64) {}
template <class View, class Places>
DEVICE void prefetch_place(const Strided<View, Places>*, const Leaves& leaves, u64 place) {
  prefetch(View::from(leaves, Places::offset(leaves, place), 0).first);
}
template <auto kFunction, class T, class... Forms>
DEVICE void prefetch_place(const Mapped<kFunction, T, Forms...>*, const Leaves& leaves, u64 place) {
  (prefetch_place(static_cast<const Forms*>(nullptr), leaves, place), ...);
}
template <auto kFunction, class... Forms>
DEVICE void prefetch_place(const Finish<kFunction, Forms...>*, const Leaves& leaves, u64 place) {
  (prefetch_place(static_cast<const Forms*>(nullptr), leaves, place), ...);
}

}  // namespace warpline::lazy
