// Scans the runs of rows, each in a tree of its own. No warp waits for another.
//
// Only the whole pieces of long runs are read twice: the first kernel reduces them, and the second
// turns their totals into the prefixes at their ends.
#include "block/group.cuh"
#include "engines/segmented/rows/window.cuh"

namespace warpline {

KERNEL(kThreads, kBlocksPerSm)
reduce_pieces(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
              const Leaves leaves) {
  await_previous_kernel();
  let_next_kernel_start();
  const Window window(args, leaves, host_init, {a, b, c});
  if (!window.exists) return;
  const SlotWindow start = window.find();
  if (start.earlier_pieces == 0) return;
  const u64 count = window.piece_items();
  const Node total = reduce_strips({}, count, window.items_from(start.place - count));
  if (lane_index() == 0) window.node()[-1] = total;
}

KERNEL(kThreads, kBlocksPerSm)
scan_pieces(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
            const Leaves leaves) {
  let_next_kernel_start();
  const Window window(args, leaves, host_init, {a, b, c});
  await_previous_kernel();
  if (!window.exists) return;
  const SlotWindow start = window.found();
  if (!window.ends_long_run(start)) return;
  Node* const first = window.node() - start.earlier_pieces;
  const auto write = [&](u64 at, int count, Node, const Node(&nodes)[kItems]) {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if (k < count) first[at + k] = nodes[k];
    }
  };
  scan_strips(window.lines.init(), {}, start.earlier_pieces, Window::nodes_from(first), write);
}

// A strip's results lie end to end. They pass through shared memory, so that neighbouring lanes
// write neighbouring ones.
DEVICE void write_strip(const OwnLines& lines, u64 place, int count,
                        const Node (&results)[kItems]) {
  static_assert(kPadded<kThreads * kItems> * sizeof(Output) <= config::kSharedBytes);
  Output* const stage =
      in_register(static_cast<Output*>(shared_memory()) + warp_index() * kPadded<kStripItems>);
  const u64 first = shuffle(place, 0);
  const u32 before = place - first,
            all = shuffle(count ? before + count : 0, 63 - leading_zeros(ballot(count > 0) | 1));
  UNROLL
  for (int k = 0; k < kItems; k++) {
    const Output result = config::finish(results[k].items[0]);
    if (k < count) stage[padded(before + k)] = result;
  }
  sync_warp();
  const int rank = lane_index();
  const u64 index = lines.index(first + rank);
  const Output* const own = stage + padded(rank);
  const auto for_own = [&](auto visit) {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if (u32(rank + k * kWarpSize) < all) visit(k, lines.later(index, k * kWarpSize));
    }
  };
  Storer<Output, LazyOutput>::Unit<1> units[kItems] = {};
  for_own([&](int k, u64 at) { units[k] = lines.output().start<1>(at); });
  for_own([&](int k, u64 at) {
    const Output result[] = {own[padded(k * kWarpSize)]};
    lines.output().store(units[k], at, result);
  });
  sync_warp();
}

KERNEL(kThreads, kBlocksPerSm)
scan_windows(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
             const Leaves leaves) {
  await_previous_kernel();
  const Window window(args, leaves, host_init, {a, b, c});
  if (!window.exists) return;
  const OwnLines& lines = window.lines;
  const u64 length = window.segments.length();
  const auto write = [&](u64 place, int count, Node before, Node(&nodes)[kItems]) {
    if (args.job.total && count > 0 && place + count == length)
      lines.write_totals(pick(nodes, count - 1));
    if (args.job.exclusive) {
      UNROLL
      for (int k = kItems - 1; k >= 0; k--) nodes[k] = k ? nodes[k - (k > 0)] : before;
    }
    write_strip(lines, place, count, nodes);
  };
  const auto short_runs = [&](u64, u64 place, Slot slot) {
    Node nodes[kItems];
    window.read(place, slot.count(), nodes);
    const Node before = scan_slot(slot, lines.init(), nodes, [](Node unused) { return unused; });
    write(place, slot.count(), before, nodes);
  };
  const auto piece = [&](u64, u64 place, u64 count, bool is_first) {
    const Prefix<Node> before = is_first ? lines.init() : Prefix<Node>{window.node()[-1], true};
    const Prefix<Node> after =
        count == window.piece_items() ? Prefix<Node>{*window.node(), true} : Prefix<Node>{};
    scan_strips(before, after, count, window.items_from(place),
                [&](u64 at, auto&&... rest) { write(place + at, rest...); });
  };
  const SlotWindow start = args.has_long_runs ? window.found() : window.find();
  window.for_each(start, short_runs, piece);
  if (args.job.total && length == 0 && start.next_run == 0 && lane_index() == 0)
    lines.write_totals(lines.init().value);
}

}  // namespace warpline
