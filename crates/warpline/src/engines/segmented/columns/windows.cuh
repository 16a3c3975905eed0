// Finds where each window starts, and clears the look-back's nodes as far as the runs reach.
#include "access/segments.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

KERNEL(config::kThreads, 1) find_windows(const config::Windows args) {
  await_previous_kernel();
  let_next_kernel_start();
  const Segments segments(args.segments);
  for_each_in_grid(segments.windows(args.group_bits, args.window_bits) + 1, [&](u64 at) {
    args.windows[at] = segments.window(at, args.group_bits, args.window_bits);
    if (at == 0) *args.ticket = 0;
  });
  const u32 piece_bits = args.group_bits + args.window_bits;
  const u64 first = segments.start(0) >> piece_bits,
            end = segments.start(segments.runs()) >> piece_bits;
  for_each_in_grid((end - first) * args.piece_words,
                   [&](u64 at) { args.nodes[first * args.piece_words + at] = 0; });
}

}  // namespace warpline
