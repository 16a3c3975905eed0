// The tree order over a strip, in which each lane has a slot. A strip has several short runs, or a
// part of a longer one.
#pragma once
#include "engines/segmented/lines.cuh"
#include "warp/scan.cuh"

namespace warpline {

constexpr u32 kStripItems = kWarpSize * kItems;

// A lane's slot among the `length` items that its run has in the strip.
struct Slot {
  u32 number, length;

  DEVICE int count() const { return least<u32>(length - least(number * kItems, length), kItems); }
  // Whether it is the one after the whole slots.
  DEVICE bool is_rest() const { return number == length / kItems; }

  // Leaves in slot `n`, counted from 1, the total of the `n & -n` that end with it.
  DEVICE Node sweep_up(Node (&nodes)[kItems]) const {
    Node node = thread_upsweep(nodes, Join{});
    UNROLL_IF(kIsNarrow<Node>)
    for (int span = 1; span < kWarpSize; span *= 2) {
      const Node left = shuffle(node, lane_index() - span);
      if ((number + 1) % (2 * span) == 0) node = Join{}(left, node);
    }
    return node;
  }

  // Extends a prefix by the run's earlier slots, from what `sweep_up` returned.
  DEVICE Prefix<Node> before(Prefix<Node> prefix, Node node) const {
    UNROLL_IF(kIsNarrow<Node>)
    for (int size = kWarpSize / 2; size > 0; size /= 2) {
      const Node block = shuffle(node, lane_index() - number % size - 1);
      if (number & size) prefix = {prefix.then(block, Join{}), true};
    }
    return prefix;
  }

  // Extends it by all those items, if this slot `is_rest`.
  DEVICE Node reduce(Prefix<Node> prefix, Node (&nodes)[kItems]) const {
    prefix = before(prefix, sweep_up(nodes));
    return thread_fold(prefix, nodes, length % kItems, Join{}, [](Node it) { return it; }).value;
  }
};

// The whole warp calls `visit(at, slot)` for each strip of so many items of one run.
template <class Visit>
DEVICE void for_each_strip(u64 count, Visit visit) {
  UNROLL_IF(false)
  for (u64 at = 0; at < count; at += kStripItems)
    visit(at + lane_index() * kItems,
          Slot{u32(lane_index()), u32(least<u64>(count - at, kStripItems))});
}

// Extends a prefix by so many items, of which `read(at, count, nodes)` gives a slot's.
template <class Read>
DEVICE Node reduce_strips(Prefix<Node> prefix, u64 count, Read read) {
  Counter<Node> strips(prefix);
  Node total = prefix.value;
  for_each_strip(count, [&](u64 at, Slot slot) {
    Node nodes[kItems];
    read(at, slot.count(), nodes);
    if (slot.length < kStripItems) {
      total = shuffle(slot.reduce(strips.end(), nodes), slot.length / kItems);
    } else {
      strips.push(shuffle(slot.sweep_up(nodes), kWarpSize - 1), Join{});
      total = strips.end().value;
    }
  });
  return total;
}

// Turns a slot's items into inclusive prefixes, and returns the prefix before them. If the run
// fills the strip, `after(total)` gives the prefix at its end.
template <class After>
DEVICE Node scan_slot(Slot slot, Prefix<Node> prefix, Node (&nodes)[kItems], After after) {
  const Node node = slot.sweep_up(nodes);
  const Prefix<Node> before = slot.before(prefix, node);
  const Node next = shuffle(before.value, lane_index() + 1), last = after(node);
  thread_downsweep(nodes, {before, choose(lane_index() == kWarpSize - 1, last, next)}, Join{});
  return before.value;
}

// Scans so many items, and calls `write(at, count, before, nodes)` for each slot. If the prefix at
// their `end` is present, it is grouped by a level above.
template <class Read, class Write>
DEVICE void scan_strips(Prefix<Node> prefix, Prefix<Node> end, u64 count, Read read, Write write) {
  Counter<Node> strips(prefix);
  for_each_strip(count, [&](u64 at, Slot slot) {
    Node nodes[kItems];
    read(at, slot.count(), nodes);
    const Node before = scan_slot(slot, strips.end(), nodes, [&](Node node) {
      strips.push(shuffle(node, kWarpSize - 1), Join{});
      return choose(end.present && at + kItems == count, end.value, strips.end().value);
    });
    write(at, slot.count(), before, nodes);
  });
}

}  // namespace warpline
