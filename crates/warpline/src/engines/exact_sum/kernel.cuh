// Sums runs exactly. Since the order does not matter, no worker waits for another.
//
// A worker of `kLanes` lanes takes a window of `access/segments.cuh` in one line. Each lane sums a
// short piece alone, and all share a long one. The pieces of a run that has several meet in global
// memory, where the last to arrive rounds the sum.
#include "access/segments.cuh"
#include "engines/exact_sum/limbs.cuh"
#include "engines/exact_sum/results.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::Arguments, config::Input, config::Term;
using config::kDepth, config::kItems, config::kLanes, config::kThreads;

constexpr int kParts = sizeof(Value) / sizeof(Term);
using Bits = WordOf<sizeof(Output) / kParts>;
using Sum = Accumulator<Term, kThreads>;
// A run's limbs are followed by the count of the items that have arrived.
constexpr int kSharedWords = kParts * Sum::kLimbs + 1;
// Up to here, a lane alone is faster than to merge the lanes' sums.
constexpr u32 kShortPiece = 512;

struct Piece {
  u64 run, place, count;
};

// Adds one part of `count` items, `step` apart, as one of so many `lanes`.
DEVICE void add_items(Sum& sum, Loader<Input, LazyInput> input, Parameters given, int part,
                      u64 first, u64 step, u32 count, u32 skew, u32 lane, u32 lanes) {
  constexpr u32 kRounds = (Sum::kMostAdditions - 2 * kItems) / (kDepth * kItems);
  const auto add = [&](Input item) { sum.add(part_of<Term>(config::widen(item, given), part)); };
  const u32 head = least<u32>(-(first + skew) % kItems, count), units = (count - head) / kItems;
  const auto body = input + (first + head);
  UNROLL_IF(false)
  for (u32 unit = lane, round = 1; unit < units; unit += kDepth * lanes, round++) {
    decltype(input)::Unit<kItems> pending[kDepth] = {};
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (unit + d * lanes < units)
        pending[d] = body.start<kItems>((unit + d * lanes) * kItems * step);
    }
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (unit + d * lanes >= units) continue;
      Input items[kItems];
      input.finish(pending[d], items);
      UNROLL
      for (const Input& item : items) add(item);
    }
    if (round % kRounds == 0) sum.normalize();
  }
  UNROLL_IF(false)
  for (u32 at = lane; at < count - units * kItems; at += lanes)
    add(input[first + at + (at < head ? 0 : units * kItems)]);
  sum.normalize();
}

// Gives every lane the warp's sum.
DEVICE void merge_lanes(Sum& sum) {
  const auto reduce = [](auto value, auto op) {
    UNROLL
    for (int span = 1; span < kWarpSize; span *= 2) value = op(value, shuffle_xor(value, span));
    return value;
  };
  const auto add = [](auto a, auto b) { return a + b; };
  if (LimbsOf<Term>::kIsWide) {
    sum.low = reduce(sum.low, [](int a, int b) { return least(a, b); });
    sum.high = reduce(sum.high, [](int a, int b) { return greatest(a, b); });
  }
  sum.for_digits([&](int at) {
    if (ballot(sum[at] != 0)) sum[at] = reduce(sum[at], add);
  });
  sum.special = reduce(sum.special, add);
  sum.normalize();
}

// Whether this thread brings a run's last items, and so sees the limbs of all.
DEVICE bool arrives_last(u64* arrived, u64 count, u64 length) {
  fence_for_device();  // Releases this piece's limbs to the second fence of the last.
  if (atomic_fetch_add(arrived, count) + count < length) return false;
  fence_for_device();
  store_relaxed(arrived, 0ull);
  return true;
}

KERNEL(kThreads, config::kBlocksPerSm)
exact_sums(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
           const Leaves leaves) {
  const config::Job& job = args.job;
  const Segments segments(args.segments);
  const u64 worker = (wide_block_index() * kThreads + thread_index()) / kLanes;
  const u64 at = worker / args.lines, line = worker - at * args.lines;
  if (at >= segments.windows(args.group_bits, args.window_bits)) return;
  const SlotWindow window = segments.window<(kLanes > 1)>(at, args.group_bits, args.window_bits);
  const u64 end = segments.window<(kLanes > 1)>(at + 1, args.group_bits, args.window_bits).next_run;
  const u64 outer = line / args.inner, column = line - outer * args.inner;
  const u32 piece_bits = args.group_bits + args.window_bits, lane = lane_index() % kLanes;
  Sum sum(static_cast<i64*>(shared_memory()) + thread_index());

  // All lanes of a worker take part if they sum it `together`.
  const auto sum_piece = [&](Piece piece, bool together) {
    const u64 start = segments.start(piece.run), length = segments.start(piece.run + 1) - start;
    const u64 owner = segments.are_rows() && args.inner == 1 ? piece.run : line;
    const u64 rank = segments.are_rows() ? piece.run : start >> piece_bits;
    u64* const shared = args.shared + (rank * args.lines + line) * kSharedWords;
    const bool is_shared = args.keeps_limbs || length >> piece_bits,
               delivers = !together || lane == 0;
    const u64 index = (outer * segments.runs() + piece.run) * args.inner + column;
    Pack<Bits, kParts> result;
    const auto round = [&](int part) {
      if (const Prefix<Value> init = start_of(job, host_init, owner, index); init.present)
        sum.add(part_of<Term>(init.value, part));
      set_part(result, part, Bits(sum.rounded<config::kExponentBits, config::kFractionBits>()));
    };

    UNROLL_IF(false)
    for (int part = 0; part < kParts; part++) {
      add_items(sum, {job.input, leaves}, RowParameters{job.bindings, {a, b, c}}[owner], part,
                (outer * args.length + piece.place) * args.inner + column,
                kItems > 1 ? 1 : args.inner, piece.count, args.skew, together ? lane : 0,
                together ? kLanes : 1);
      if (kLanes > 1 && together) merge_lanes(sum);
      if (is_shared)
        sum.flush(shared + part * Sum::kLimbs, together ? lane : 0, together ? kLanes : 1);
      if (delivers && !is_shared) round(part);
      sum.clear();
    }
    if (kLanes > 1 && together && is_shared) sync_warp();  // One lane's fence is to cover all.
    if (!delivers || args.keeps_limbs) return;
    if (is_shared) {
      if (!arrives_last(shared + kSharedWords - 1, piece.count, length)) return;
      UNROLL_IF(false)
      for (int part = 0; part < kParts; part++)
        sum.take(shared + part * Sum::kLimbs), round(part), sum.clear();
    }
    Storer<Output, LazyOutput>(job.output, leaves).put(index, number::bit_cast<Output>(result));
  };

  UNROLL_IF(false)
  for (u64 first = window.next_run - (window.earlier_pieces > 0); first < end; first += kLanes) {
    Piece own = {least(first + lane, end - 1)};
    const bool continues = own.run < window.next_run;
    own.place = continues ? window.place : segments.start(own.run);
    own.count = least<u64>(segments.start(own.run + 1) - own.place, 1ull << piece_bits);
    const bool is_live =
        first + lane < end && (own.count > 0 || !(continues || segments.skips_empty()));
    const bool is_long = kLanes > 1 && is_live && own.count > kShortPiece;
    // First each lane's own, and then the long ones. One call serves both, since its loops are
    // long.
    Piece piece = own;
    u64 long_ones = kLanes > 1 ? ballot(is_long) : 0;
    UNROLL_IF(false)
    for (bool together = false;; together = true) {
      if (together || (is_live && !is_long)) sum_piece(piece, together);
      if (long_ones == 0) break;
      piece = shuffle(own, count_ones(lowest_bit(long_ones) - 1));
      long_ones &= long_ones - 1;
    }
  }
}

}  // namespace warpline
