// The two steps that `job.rs` describes. A result finds its range by bisection within a tile.
#include "block/scan.cuh"
#include "io/count.cuh"
#include "io/loader.cuh"

namespace warpline {

using config::Arguments, config::Place, config::Size, config::kItems, config::kThreads;

constexpr int kTileItems = kThreads * kItems, kWarps = kThreads / kWarpSize;
using Lengths = Loader<Size, LazyInput>;

DEVICE bool is_negative(Size length) { return Size(-1) < 0 && i64(length) < 0; }
DEVICE u64 saturating_sum(u64 a, u64 b) { return a + least(b, ~a); }

// A warp takes a tile.
KERNEL(kThreads, 1024 / kThreads)
sum_tiles(const Arguments args, const Reporter report, const Leaves leaves) {
  constexpr int kDepth = kTileItems < 8 * kWarpSize ? kTileItems / kWarpSize : 8;
  const u64 ranges = resolve(args.ranges);
  const Lengths lengths(args.lengths, leaves);
  u64 bad = kNoBadIndex;
  UNROLL_IF(false)
  for (u64 tile = u64(block_index()) * kWarps + warp_index(); tile <= args.tiles;
       tile += u64(block_count()) * kWarps) {
    u64 sum = 0;
    UNROLL_IF(false)
    for (u64 first = tile * kTileItems + lane_index(); first < (tile + 1) * kTileItems;
         first += kDepth * kWarpSize) {
      Size own[kDepth];
      UNROLL
      for (int d = 0; d < kDepth; d++)
        own[d] = lengths.get_or(first + d * kWarpSize < ranges, first + d * kWarpSize, 0);
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        if (is_negative(own[d])) bad = least(bad, first + d * kWarpSize), own[d] = 0;
        sum = sizeof(Size) < 8 ? sum + own[d] : saturating_sum(sum, own[d]);
      }
    }
    UNROLL
    for (int span = 1; span < kWarpSize; span *= 2)
      sum = saturating_sum(sum, shuffle(sum, lane_index() ^ span));
    if (lane_index() == 0) args.starts[tile] = sum;
  }
  find_first_bad(*args.first_bad, bad, [&](u64 index) { report(Fault::BadLength, index); });
}

struct Tile {
  // Where each range starts among the tile's results, as far as there is room for those.
  Place starts[kTileItems];
  BlockScan<u64, kWarps> scan;

  DEVICE void read(const Arguments& args, const Leaves& leaves, u64 tile) {
    const u64 ranges = resolve(args.ranges), first = tile * kTileItems + thread_index() * kItems;
    u64 own[kItems], sum = 0;
    UNROLL
    for (int k = 0; k < kItems; k++) {
      const Size length = Lengths(args.lengths, leaves).get_or(first + k < ranges, first + k, 0);
      own[k] = sum, sum += is_negative(length) ? 0 : least<u64>(length, args.count.capacity);
    }
    const u64 before = scan.exclusive_sum(sum);
    UNROLL
    for (int k = 0; k < kItems; k++)
      starts[thread_index() * kItems + k] = least<u64>(before + own[k], args.count.capacity);
    sync_block();
  }

  DEVICE int owner_of(Place result) const {
    int owner = 0;
    UNROLL
    for (int step = kTileItems / 2; step > 0; step /= 2)
      owner += starts[owner + step] <= result ? step : 0;
    return owner;
  }
};

KERNEL(kThreads, 1024 / kThreads)
expand(const Arguments args, const Reporter report, const Leaves leaves) {
  static_assert(sizeof(Tile) <= config::kTileBytes, "`gpu.rs` must bound this");
  Tile& shared = *static_cast<Tile*>(shared_memory());
  if (block_index() == 0 && thread_index() == 0)
    write_count(args.count, args.starts[args.tiles], report);
  const auto start = [&](u64 tile) { return least<u64>(args.starts[tile], args.count.capacity); };
  const auto work_before = [&](u64 tile) { return tile * kTileItems + start(tile); };
  const u64 each = work_before(args.tiles) / block_count() + 1, share = block_index() * each;
  u64 tile = 0;
  for (u64 high = args.tiles; high - tile > 1;) {
    const u64 middle = tile + (high - tile) / 2;
    (work_before(middle) <= share ? tile : high) = middle;
  }
  UNROLL_IF(false)
  for (; tile < args.tiles && work_before(tile) < share + each; tile++) {
    const u64 first = start(tile), count = start(tile + 1) - first, before = work_before(tile);
    const u64 from = share - least(share, before), to = least(share + each - before, count);
    if (from >= to) continue;
    shared.read(args, leaves, tile);
    for (u64 result = from + thread_index(); result < to; result += kThreads) {
      const int owner = shared.owner_of(result);
      args.owners[first + result] = tile * kTileItems + owner;
      if (args.ranks) args.ranks[first + result] = result - shared.starts[owner];
    }
  }
}

}  // namespace warpline
