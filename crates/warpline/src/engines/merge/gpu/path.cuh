// The order of the keys, and a block's tile of them.
#pragma once
#include "block/striped.cuh"
#include "config.cuh"
#include "thread/merge_path.cuh"

#ifndef BY_OPERATOR
#include "thread/order.cuh"

namespace warpline::config {
DEVICE bool less(Key a, Key b) { return Order::encode(a) < Order::encode(b); }
}  // namespace warpline::config
#endif

namespace warpline {

using config::Key, config::less, config::kItems, config::kThreads, config::kWords;

constexpr int kTileItems = kThreads * kItems;
// A value is `kWords` of these.
using Word = WordOf<config::kWordBytes>;

struct KeyLess {
  DEVICE bool operator()(Key a, Key b) const { return less(a, b); }
};
using Cursor = MergeCursor<Key, KeyLess>;

struct Tile {
  Key keys[kTileItems];
  u16 origins[kWords || config::kByOffsets || config::kHasRows ? kTileItems : 1];
  // Of a sort: the segment of each thread's first key.
  Range<u16> segments[kThreads];

  static DEVICE Tile& of_block() {
    static_assert(sizeof(Tile) <= config::kTileBytes, "`Tile::bytes` must bound this");
    return *static_cast<Tile*>(shared_memory());
  }
};

template <class Visit>
DEVICE void for_places(int count, Visit visit) {
  for_striped<kThreads, kItems>(count, visit);
}

}  // namespace warpline
