// Reduces the runs of rows, each in a tree of its own. No warp waits for another.
//
// Of a run that fills a piece, the first kernel leaves the pieces' totals, and the second goes on
// from those.
#include "engines/segmented/rows/window.cuh"

namespace warpline {

KERNEL(kThreads, kBlocksPerSm)
reduce_windows(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
               const Leaves leaves) {
  await_previous_kernel();
  let_next_kernel_start();
  const Window window(args, leaves, host_init, {a, b, c});
  if (!window.exists) return;
  const OwnLines& lines = window.lines;
  const auto short_runs = [&](u64 run, u64 place, Slot slot) {
    const u64 index = lines.index_in(window.segments.runs(), run);
    Node nodes[kItems];
    window.read(place, slot.count(), nodes);
    const Node total = slot.reduce(lines.init_of(index), nodes);
    if (slot.is_rest() && (slot.length > 0 || !window.segments.skips_empty()))
      lines.write(index, total);
  };
  const auto piece = [&](u64 run, u64 place, u64 count, bool is_first) {
    const u64 index = lines.index_in(window.segments.runs(), run);
    const bool is_whole = count == window.piece_items();
    if (!is_whole && !is_first) return;
    const Node total =
        reduce_strips(choose(is_whole, {}, lines.init_of(index)), count, window.items_from(place));
    if (lane_index() == 0 && is_whole) *window.node() = total;
    if (lane_index() == 0 && !is_whole) lines.write(index, total);
  };
  window.for_each(window.find(), short_runs, piece);
}

KERNEL(kThreads, 1)
finish_long_runs(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
                 const Leaves leaves) {
  const Window window(args, leaves, host_init, {a, b, c});
  await_previous_kernel();
  if (!window.exists) return;
  const SlotWindow start = window.found();
  if (!window.ends_long_run(start)) return;
  const u64 index = window.lines.index_in(window.segments.runs(), start.next_run - 1);
  const Node before = reduce_strips(window.lines.init_of(index), start.earlier_pieces,
                                    Window::nodes_from(window.node() - start.earlier_pieces));
  const Node total =
      reduce_strips({before, true}, window.rest_from(start), window.items_from(start.place));
  if (lane_index() == 0) window.lines.write(index, total);
}

}  // namespace warpline
