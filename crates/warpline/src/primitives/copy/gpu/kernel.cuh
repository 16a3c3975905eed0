// A warp takes a few ranges. Groups of its lanes copy the tiny ones, all of it the medium ones, and
// it queues the long ones, which a second kernel spreads over the chip in tiles.
#include "grid/faults.cuh"
#include "primitives/copy/gpu/piece.cuh"
#include "primitives/copy/gpu/ranges.cuh"

namespace warpline {

using config::Ends, config::Offset, config::Status;
using config::kBlocksPerSm, config::kMediumDepth, config::kPieceBytes, config::kPiecesPerTile,
    config::kThreads, config::kTinyDepth, config::kTinyLanes;

constexpr int kTinyBytes = 128, kMediumBytes = 1024;
// Tiles are aligned in the target.
constexpr int kTileBytes = kPiecesPerTile * kPieceBytes;
// More than a launch has ranges. It leaves the count of tiles room for 256 TiB.
constexpr u64 kSlots = 1 << 25;

DEVICE u64 warp_in_grid() { return u64(block_index()) * (kThreads / kWarpSize) + warp_index(); }

// Calls `visit` with this warp's numbers from `first` on, whose ranges start before `end`.
template <class Visit>
DEVICE void for_turns(const Arguments& arguments, u64 first, u64 end, Visit visit) {
  UNROLL_IF(false)
  for (u64 warp = first + warp_in_grid(); warp * arguments.ranges_per_warp < end;
       warp += u64(block_count()) * (kThreads / kWarpSize)) {
    visit(warp);
    if (!kLimited) return;
  }
}

// Every lane brings a piece, which may be empty. Each group of lanes moves `kDepth` at a time.
template <class Word, int kLanes, int kBytes, int kDepth>
DEVICE void move_pieces(Piece own) {
  constexpr int kGroups = kWarpSize / kLanes, kAtOnce = kGroups * kDepth;
  static_assert(kWarpSize % kAtOnce == 0 && kAtOnce < 64);
  for (u64 left = ballot(own.shape != 0); left != 0;) {
    const int first = (63 - leading_zeros(left & -left)) / kAtOnce * kAtOnce;
    left &= ~(((1ull << kAtOnce) - 1) << first);
    Move<Word, kLanes, kBytes> moves[kDepth];
    UNROLL
    for (int k = 0; k < kDepth; k++) {
      moves[k] =
          Move<Word, kLanes, kBytes>(shuffle(own, first + k * kGroups + lane_index() / kLanes));
    }
    UNROLL
    for (const auto& move : moves) move.store();
  }
}

DEVICE void queue_long(const Arguments& arguments, Ends ends, u64 bytes) {
  const bool is_long = bytes > kMediumBytes;
  if (ballot(is_long) == 0) return;
  const u64 reach = ends.to % kTileBytes + bytes, tiles = (reach + kTileBytes - 1) / kTileBytes;
  const u64 own = is_long ? tiles * kSlots + 1 : 0, so_far = warp_inclusive_sum(own);
  const u64 before =
      lane_index() == kWarpSize - 1 ? atomic_fetch_add(&arguments.status->queued, so_far) : 0;
  const u64 ticket = shuffle(before, kWarpSize - 1) + so_far - own;
  if (!is_long) return;
  arguments.queue[ticket % kSlots] = ends;
  arguments.places[ticket % kSlots] = ticket / kSlots * kTileBytes + -reach % kTileBytes;
}

KERNEL(kThreads, 1) measure(const config::Arguments given) {
  const Arguments arguments(given);
  // One more follows the last warp's, to become the total of all.
  for_turns(arguments, 0, arguments.count + arguments.ranges_per_warp, [&](u64 warp) {
    const u64 total = warp_inclusive_sum(read_range(arguments, warp).length);
    if (lane_index() < kWarpSize - 1) return;
    arguments.totals[warp] = total;
    if (kLimited && warp * arguments.ranges_per_warp >= arguments.count)
      *arguments.total_count = warp + 1;
  });
}

DEVICE void copy_ranges(const Arguments& arguments, u64 warp) {
  Range range = read_range(arguments, warp);
  if (range.is_bad) atomic_max(&arguments.status->first_bad, ~range.index);
  if (kPacks) pack(arguments, warp, range);

  const u64 bytes = range.length * arguments.item_bytes;
  const u64 from = kByPointers ? range.from : arguments.source + range.from * arguments.item_bytes;
  const u64 to = kByPointers ? range.to : arguments.target + range.to * arguments.item_bytes;
  queue_long(arguments, {from, to}, bytes);
  const bool is_tiny = 0 < bytes && bytes <= kTinyBytes,
             is_medium = kTinyBytes < bytes && bytes <= kMediumBytes;
  move_pieces<u32, kTinyLanes, kTinyBytes, kTinyDepth>(
      choose(is_tiny, Piece::of<u32>(from, to, bytes), Piece{}));
  move_pieces<Vector, kWarpSize, kMediumBytes, kMediumDepth>(
      choose(is_medium, Piece::of<Vector>(from, to, bytes), Piece{}));
}

KERNEL(kThreads, kBlocksPerSm) copy_short(const config::Arguments given) {
  let_next_kernel_start();
  const Arguments arguments(given);
  if (kLimited && arguments.count == 0 && arguments.offsets && block_index() + thread_index() == 0)
    arguments.offsets[0] = 0;
  for_turns(arguments, arguments.first_warp, arguments.end,
            [&](u64 warp) { copy_ranges(arguments, warp); });
}

// The last of the queued ranges, from `low` on, whose first tile is not after this one. The lanes
// probe side by side.
DEVICE u32 find_range(const u64* places, u32 low, u32 count, u64 tile) {
  for (u32 high = count; high - low > 1;) {
    const u32 step = (high - low + kWarpSize - 1) / kWarpSize, probe = low + lane_index() * step;
    const bool is_reached =
        lane_index() == 0 || (probe < high && places[probe] / kTileBytes <= tile);
    low += (count_ones(ballot(is_reached)) - 1) * step;
    high = least(low + step, high);
  }
  return low;
}

DEVICE void copy_tile(Ends range, u64 reach, u64 tile) {
  const u64 lead = range.to % kTileBytes, bytes = reach - lead;
  UNROLL_IF(false)
  for (u64 edge = tile * kTileBytes, k = 0; k < kPiecesPerTile; k++, edge += kPieceBytes) {
    const u64 start = greatest(edge, lead) - lead,
              end = least(greatest(edge + kPieceBytes, lead) - lead, bytes);
    if (start >= end) continue;
    const Piece piece =
        Piece::of<Vector>(kFills ? range.from : range.from + start, range.to + start, end - start,
                          kFills ? start % kItemBytes : 0, start >= 16, bytes - end >= 16);
    Move<Vector, kWarpSize, kPieceBytes>(piece).store();
  }
}

DEVICE void report_faults(const Arguments& arguments, const Reporter& report) {
  Status& status = *arguments.status;
  if (arguments.end < arguments.count || (!status.first_bad && !status.overflowed)) return;
  if (status.overflowed) {
    const u64 total = arguments.totals[(arguments.count - 1) / arguments.ranges_per_warp + 1];
    // Offsets that hold the total are right, and can be used again without a fault. They are the
    // second output.
    const bool offsets_are_right =
        !status.first_bad && total >> 63 == 0 && u64(Offset(total)) == total;
    report(Fault::OutputTooSmall, total, arguments.capacity, offsets_are_right ? 1 : kOutputs);
  } else {
    report(Fault::BadRange, ~status.first_bad);
  }
  status.first_bad = 0, status.overflowed = 0;
}

KERNEL(kThreads, kBlocksPerSm) copy_long(const config::Arguments arguments, const Reporter report) {
  await_previous_kernel();
  Status& status = *arguments.status;
  const u64 queued = status.queued, warps = u64(block_count()) * (kThreads / kWarpSize);
  if (block_index() == 0 && thread_index() == 0) report_faults(Arguments(arguments), report);
  if (queued == 0) return;

  const u64 tiles = queued / kSlots;
  const u32 count = queued % kSlots;
  u32 slot = 0;
  for (u64 tile = warp_in_grid(); tile < tiles; tile += warps) {
    slot = find_range(arguments.places, slot, count, tile);
    const u64 place = arguments.places[slot], first = place / kTileBytes;
    const u64 end = slot + 1 < count ? arguments.places[slot + 1] / kTileBytes : tiles;
    copy_tile(arguments.queue[slot], (end - first) * kTileBytes - place % kTileBytes, tile - first);
  }
  // The last block to end empties the queue. The first fence puts this block's reads of its size
  // before the second fence of that one.
  sync_block();
  if (thread_index() > 0) return;
  fence_for_device();
  if (atomic_fetch_add(&status.blocks_done, 1u) + 1 < block_count()) return;
  fence_for_device();
  store_relaxed(&status.queued, 0ull), store_relaxed(&status.blocks_done, 0u);
}

}  // namespace warpline
