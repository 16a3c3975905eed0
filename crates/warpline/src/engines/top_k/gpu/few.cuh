// A block takes the first few keys of a row.
#include "engines/top_k/gpu/arguments.cuh"
#include "engines/top_k/gpu/descent.cuh"

namespace warpline {

// Many small blocks hide more of their waits.
KERNEL(kThreads, (kThreads <= 128 && kHasNarrowEntries ? 1536 : 1024) / kThreads)
take_few(const Arguments args, const Leaves leaves) {
  await_previous_kernel();
  const Rows rows = {args.rows};
  const Keys keys = {args.rows.keys, leaves};
  const u64 count = args.longer ? *args.longer_count : rows.size();
  for (u64 at = block_index(); at < count; at += block_count()) {
    const u64 row = args.longer ? args.longer[at] : at;
    const Span span = rows[row];
    if (span.length() <= args.first_rank) continue;
    const List list = least_entries(args.tree, keys, span, args.end_rank);
    for_each_in_block(least<u32>(list.count, args.end_rank), [&](u32 rank) {
      const Index index = list.entries[rank].index;
      if (rank >= args.first_rank) args.write(leaves, row, span, rank, keys[index], index);
    });
  }
}

}  // namespace warpline
