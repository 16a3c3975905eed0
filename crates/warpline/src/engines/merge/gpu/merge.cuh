// One kernel finds where each tile of the results starts in the inputs, and the other merges them.
//
// Each segment has a range in both inputs. In a sort, the inputs are neighbouring runs of one
// array, so all segments but one lack a side and stay as they are.
#include "engines/merge/gpu/segments.cuh"

namespace warpline {

using config::Split, config::kMakesIndices;

// Two ranges that are merged, and the place of their first result.
struct Pair {
  Range<u64> a, b;
  u64 first;

  DEVICE u64 end() const { return first + a.length() + b.length(); }
};

// The inputs of a tile, and of its neighbours.
class Inputs {
 public:
  const Segments segments;
  const Side &a, &b;
  Range<u64> tile;
  Pair whole;

  DEVICE Inputs(const Arguments& args, u64 number)
      : segments(args), a(args.a), b(kSorts ? args.a : args.b) {
    const Range<u64> all = segments.all();
    const u64 before = number * kTileItems;
    tile = {all.clamp(all.start + before), all.clamp(all.start + before + kTileItems)};
    if (kSorts) {
      const u64 first = all.clamp(all.start + (number & -(2 * args.run / kTileItems)) * kTileItems);
      const u64 middle = all.clamp(first + args.run);
      whole = {{first, middle}, {middle, all.clamp(middle + args.run)}, first};
    } else {
      whole = {segments.all_of(a), segments.all_of(b), all.start};
    }
  }

  DEVICE Pair of_segment(u64 segment) const {
    if (!kHasSegments) return whole;
    const auto part = [&](const Side& side, Range<u64> within) {
      const Range<u64> range = Segments::range(side, segment);
      return Range<u64>{within.clamp(range.start), within.clamp(range.end)};
    };
    const Range<u64> of_a = part(a, whole.a), of_b = part(b, whole.b);
    return {of_a, of_b, whole.first + (of_a.start - whole.a.start) + (of_b.start - whole.b.start)};
  }

  // Whether a sort's pass leaves the tile as it is, since no segment in it has items in both runs.
  DEVICE bool is_idle(u64 first_segment) const {
    if (whole.b.length() == 0) return true;
    const Pair pair =
        of_segment(segments.find(least(tile.clamp(whole.b.start), tile.end - 1), first_segment));
    return pair.a.length() == 0 || pair.b.length() == 0;
  }
};

KERNEL(kThreads, 1) find_splits(const Arguments args) {
  await_previous_kernel();
  const u64 number = wide_block_index() * kThreads + thread_index();
  const Inputs inputs(args, number);
  if (inputs.tile.length() == 0) return;
  const u64 segment = inputs.segments.find(inputs.tile.start, 0);
  const Pair pair = inputs.of_segment(segment);
  args.splits[number] = {
      segment, find_split<KeyLess, kTileItems>(inputs.a.arrays.keys, pair.a, inputs.b.arrays.keys,
                                               pair.b, inputs.tile.start - pair.first)};
}

// Finds the origins of this thread's results, where the tile has the keys of `own`.
DEVICE void find_origins(const Inputs& inputs, const Pair& own, u64 segment) {
  const int first = thread_index() * kItems, count = inputs.tile.length(), of_a = own.a.length();
  const Key* const keys = Tile::of_block().keys;
  const auto start_at = [&](int at) {
    if (!kHasSegments) return Cursor(keys, {0, of_a}, {of_a, count}, at);
    const Pair pair = inputs.of_segment(segment = inputs.segments.find(own.first + at, segment));
    const auto in_a = [&](u64 place) { return int(own.a.clamp(place) - own.a.start); };
    const auto in_b = [&](u64 place) { return int(own.b.clamp(place) - own.b.start); };
    return Cursor(keys, {in_a(pair.a.start), in_a(pair.a.end)},
                  {of_a + in_b(pair.b.start), of_a + in_b(pair.b.end)},
                  at - in_a(pair.a.start) - in_b(pair.b.start));
  };
  Cursor cursor;
  UNROLL_IF(!kHasSegments)
  for (int k = 0; k < kItems; k++) {
    if (first + k >= count) break;
    if (kHasSegments ? cursor.is_done() : k == 0) cursor = start_at(first + k);
    Key key;
    Tile::of_block().origins[first + k] = cursor.take(keys, key);
  }
}

// Keys alone need no origins, since a thread can hold its results.
constexpr bool kIsPlain = !kWords && !kHasSegments;

DEVICE void merge_keys(int of_a, int count, Key (&keys)[kItems]) {
  const int first = thread_index() * kItems;
  Cursor cursor(Tile::of_block().keys, {0, of_a}, {of_a, count}, least(first, count));
  UNROLL
  for (Key& key : keys) cursor.take(Tile::of_block().keys, key);
  sync_block();
  UNROLL
  for (int k = 0; k < kItems; k++) Tile::of_block().keys[first + k] = keys[k];
}

KERNEL(kThreads, sizeof(Key) > 32 ? 1 : (kIsPlain && sizeof(Key) <= 4 ? 1536 : 1024) / kThreads)
merge_tiles(const Arguments args) {
  await_previous_kernel();
  const u64 number = wide_block_index();
  const Inputs inputs(args, number);
  const int count = inputs.tile.length();
  if (count == 0) return;
  const Split split = args.splits[number];
  const bool is_idle = kSorts && inputs.is_idle(split.segment);
  if (is_idle && args.are_same[number]) return;

  // Without an order, the splits need not ascend.
  const Pair& whole = inputs.whole;
  const u64 end = inputs.tile.end == whole.end() ? whole.a.end : args.splits[number + 1].in_a;
  const int of_a = Range<u64>{split.in_a, split.in_a + count}.clamp(end) - split.in_a;
  const u64 in_b = whole.b.start + (inputs.tile.start - whole.first) - (split.in_a - whole.a.start);
  const Pair own = {
      {split.in_a, split.in_a + of_a}, {in_b, in_b + count - of_a}, inputs.tile.start};

  Tile& tile = Tile::of_block();
  const Key *const keys_a = inputs.a.arrays.keys + own.a.start, *const keys_b =
                                                                    inputs.b.arrays.keys +
                                                                    own.b.start;
  Key keys[kItems];
  for_places(count,
             [&](int k, int at) { keys[k] = *(at < of_a ? keys_a + at : keys_b + (at - of_a)); });
  for_places(count, [&](int k, int at) { tile.keys[at] = keys[k]; });
  sync_block();
  if (kSorts && thread_index() == 0) args.are_same[number] = is_idle;
  kIsPlain ? merge_keys(of_a, count, keys) : find_origins(inputs, own, split.segment);
  sync_block();

  if (args.to.keys) {
    Key* const to = args.to.keys + own.first;
    for_places(count, [&](int, int at) { to[at] = tile.keys[kIsPlain ? at : tile.origins[at]]; });
  }
  const auto word = [&](int origin, int w) -> Word {
    const bool from_b = origin >= of_a;
    const u64 place = from_b ? own.b.start + (origin - of_a) : own.a.start + origin;
    if (!kMakesIndices)
      return (from_b ? inputs.b.arrays.values : inputs.a.arrays.values)[place * kWords + w];
    return from_b ? resolve(inputs.a.length) + Segments::index(inputs.b, place)
                  : Segments::index(inputs.a, place);
  };
  UNROLL_IF(false)
  for (int w = 0; w < kWords; w++) {
    Word words[kItems];
    for_places(count, [&](int k, int at) { words[k] = word(tile.origins[at], w); });
    for_places(count,
               [&](int k, int at) { args.to.values[(own.first + at) * kWords + w] = words[k]; });
  }
}

}  // namespace warpline
