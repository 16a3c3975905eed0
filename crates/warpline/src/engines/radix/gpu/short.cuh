// A block takes a short segment through all its passes. Values move once, at the end.
#include "engines/radix/gpu/tile.cuh"

namespace warpline {

using config::kBlocksPerSm;

DEVICE void sort_in_tile(const Arguments& args, const Leaves& leaves, Span span) {
  Tile& tile = Tile::of_block();
  const int count = span.length,
            items = config::kFillsTile ? kItems : (count + kThreads - 1) / kThreads,
            first = Tile::first_place(items);
  Key keys[kItems];
  u16 origins[kItems];
  load_keys(args.keys(leaves) + span.start, count, items, keys);
  UNROLL
  for (int k = 0; k < kItems; k++) keys[k] = Held::of(keys[k]), origins[k] = first + k * kWarpSize;

  UNROLL_IF(false)
  for (int pass = 0; pass < kPasses; pass++) {
    tile.count(keys, items, Held{args.digit(pass)}, [](u32) {});
    tile.rank(keys, items, Held{args.digit(pass)}, [&](int k, u32 rank) {
      if (kWords) tile.origins[rank] = origins[k];
    });
    sync_block();
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if (k < items) keys[k] = tile.keys[first + k * kWarpSize];
      if (k < items && kWords) origins[k] = tile.origins[first + k * kWarpSize];
    }
  }

  if (args.to.keys)
    for_places(count,
               [&](int, int at) { args.to.keys[span.start + at] = Held::key(tile.keys[at]); });
  UNROLL_IF(false)
  for (int w = 0; w < kWords; w++) {
    Word words[kItems];
    for_places(count,
               [&](int k, int at) { words[k] = args.word(leaves, span, tile.origins[at], w); });
    sync_block();  // They may be sorted in place.
    for_places(count,
               [&](int k, int at) { args.results()[(span.start + at) * kWords + w] = words[k]; });
  }
}

KERNEL(kThreads, kBlocksPerSm) sort_short(const Arguments args, const Leaves leaves) {
  const u64 count = kByOffsets ? args.plan->shorts : args.segment_count();
  for (u64 at = block_index(); at < count; at += block_count()) {
    sort_in_tile(args, leaves, args.span(kByOffsets ? args.shorts[at] : at));
  }
}

}  // namespace warpline
