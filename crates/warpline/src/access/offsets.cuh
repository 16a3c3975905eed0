// Checks that offsets ascend within their array, and flags the item at each.
#include "grid/faults.cuh"
#include "io/integers.cuh"
#include "io/length.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

KERNEL(config::kThreads, 1) check_offsets(const config::Arguments args, const Reporter report) {
  let_next_kernel_start();
  const Integers offsets = {args.offsets};
  const u64 length = resolve(args.length);
  u64 bad = kNoBadIndex;
  for_each_in_grid(offsets.count, [&](u64 at) {
    const u64 offset = offsets[at], before = at > 0 ? offsets[at - 1] : 0;
    if (offset > length || offset < before) bad = least(bad, at);
    if (args.heads && before < offset && offset < length) args.heads[offset] = 1;
  });
  find_first_bad(*args.first_bad, bad, [&](u64 at) {
    report(Fault::BadOffset, at);
    if (args.is_bad) *args.is_bad = 1;
  });
}

}  // namespace warpline
