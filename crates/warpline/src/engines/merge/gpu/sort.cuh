// A block sorts each segment's keys within its tile. Values move once, at the end.
//
// Each thread sorts its own keys, and then runs are merged in pairs. Only the segment that
// straddles two runs has anything to merge.
#include "engines/merge/gpu/segments.cuh"
#include "io/loader.cuh"

namespace warpline {

// A thread's keys, which are neighbours, and the places in the tile that they came from.
struct Own {
  Key keys[kItems];
  u16 origins[kItems];

  static DEVICE int first() { return thread_index() * kItems; }

  // An odd-even transposition sort, in which nothing passes the start of a segment.
  DEVICE void sort(u32 heads) {
    UNROLL
    for (int round = 0; round < kItems; round++) {
      UNROLL
      for (int k = 1 + round % 2; k < kItems; k += 2) {
        const Key key = keys[k];
        const u16 origin = origins[k];
        if (!(heads >> k & 1) & less(key, keys[k - 1])) {
          keys[k] = keys[k - 1], origins[k] = origins[k - 1];
          keys[k - 1] = key, origins[k - 1] = origin;
        }
      }
    }
  }

  DEVICE void store() const {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      Tile::of_block().keys[first() + k] = keys[k];
      if (kWords) Tile::of_block().origins[first() + k] = origins[k];
    }
  }

  // Takes those of its places that lie in the two runs, which are neighbours.
  DEVICE void merge(Range<int> a, Range<int> b) {
    if (a.length() == 0 || first() >= b.end || first() + kItems <= a.start) return;
    Cursor cursor(Tile::of_block().keys, a, b, greatest(first() - a.start, 0));
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if ((kHasSegments && first() + k < a.start) || first() + k >= b.end) continue;
      const int place = cursor.take(Tile::of_block().keys, keys[k]);
      if (kWords) origins[k] = Tile::of_block().origins[place];
    }
  }
};

// Notes the segment of this thread's first key, and gives a bit for each key that starts one or
// lies past the end.
DEVICE u32 find_heads(const Arguments& args, const Segments& segments, Range<u64> tile) {
  const int first = Own::first(), count = tile.length();
  u32 heads = ~0u << Range<int>{0, kItems}.clamp(count - first);
  if (!kHasSegments) return heads;
  u64 segment = 0;
  UNROLL_IF(false)
  for (int at = first; at < least(first + kItems, count);) {
    const Range<u64> range =
        Segments::range(args.a, segment = segments.find(tile.start + at, segment));
    const Range<u16> within = {u16(tile.clamp(range.start) - tile.start),
                               u16(tile.clamp(range.end) - tile.start)};
    if (at == first) Tile::of_block().segments[thread_index()] = within;
    heads |= 1u << (at - first), at = greatest<int>(within.end, at + 1);
  }
  return heads;
}

KERNEL(kThreads, 2) sort_tiles(const Arguments args, const Leaves leaves) {
  const Segments segments(args);
  const Range<u64> all = segments.all();
  const u64 start = all.clamp(all.start + wide_block_index() * args.run);
  const int count = all.clamp(start + args.run) - start;
  if (count == 0) return;

  Tile& tile = Tile::of_block();
  Own own = {};
  const Loader<Key, LazyKeys> keys(args.a.arrays.keys, leaves);
  for_places(count, [&](int k, int at) { own.keys[k] = keys[start + at]; });
  for_places(count, [&](int k, int at) { tile.keys[at] = own.keys[k]; });
  const u32 heads = find_heads(args, segments, {start, start + count});
  sync_block();
  UNROLL
  for (int k = 0; k < kItems; k++) own.keys[k] = tile.keys[own.origins[k] = Own::first() + k];
  own.sort(heads);

  UNROLL_IF(false)
  for (int threads = 1; threads * kItems < count; threads *= 2) {
    const auto sync_both_runs = [&] { 2 * threads <= kWarpSize ? sync_warp() : sync_block(); };
    own.store();
    sync_both_runs();
    const int first = thread_index() & -2 * threads, middle = (first + threads) * kItems;
    Range<int> both = {first * kItems, least(middle + threads * kItems, count)};
    if (middle < count) {
      if (kHasSegments) {
        const Range<u16> segment = tile.segments[first + threads];
        both = {both.clamp(segment.start), both.clamp(segment.end)};
      }
      own.merge({both.start, middle}, {middle, both.end});
    }
    sync_both_runs();
  }
  own.store();
  sync_block();

  if (args.to.keys)
    for_places(count, [&](int, int at) { args.to.keys[start + at] = tile.keys[at]; });
  const Loader<Word, LazyInput> values(args.a.arrays.values, leaves);
  UNROLL_IF(false)
  for (int w = 0; w < kWords; w++) {
    Word words[kItems];
    for_places(count, [&](int k, int at) {
      const u64 place = start + tile.origins[at];
      words[k] =
          config::kMakesIndices ? Word(Segments::index(args.a, place)) : values[place * kWords + w];
    });
    sync_block();  // They may be sorted in place.
    for_places(count, [&](int k, int at) { args.to.values[(start + at) * kWords + w] = words[k]; });
  }
}

}  // namespace warpline
