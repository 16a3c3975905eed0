// Long segments, by the onesweep of Adinets and Merrill (2022): one kernel counts the digits of all
// passes, and then each pass reads and writes the keys once.
//
// In a pass, blocks take tiles by ticket, and find where each digit goes by decoupled look-back.
#include "engines/radix/gpu/count.cuh"
#include "grid/prefix/decoupled_look_back.cuh"

namespace warpline {

using config::kBlocksPerSm, config::kWindow;
using LookBack = DecoupledLookBack<Count, kDigits, kWindow>;

DEVICE void load_words(Source source, const Leaves& leaves, Position position, int w,
                       Word (&words)[kItems]) {
  const int first = Tile::first_place(kItems), left = position.count() - first;
  const u64 at = position.first() + first;
  if (source.makes_indices()) {
    UNROLL
    for (int k = 0; k < kItems; k++) words[k] = index_of(position.span, at) + k * kWarpSize;
    return;
  }
  const auto from = source.word_loader(leaves) + (position.span.start + at) * kWords + w;
  UNROLL
  for (int k = 0; k < kItems; k++)
    words[k] = from.get_or(k * kWarpSize < left, k * kWarpSize * kWords, 0);
}

// An SM with one block loads nothing while that ranks, so it asks L2 for a tile that is soon to be
// taken.
DEVICE void prefetch_tile(const Tiles& tiles, u32 tile) {
  if (tile >= tiles.count()) return;
  const Source from = Tile::of_block().step.from;
  const Position position = tiles[tile];
  const u64 first = position.span.start + position.first();
  if (!kIsLazy<LazyKeys>) prefetch_in_block(from.keys + first, position.count());
  if (kWords == 1 && !kIsLazy<LazyInput> && from.values)
    prefetch_in_block(from.values + first, position.count());
}

DEVICE void sweep_tile(const Arguments& args, const Leaves& leaves, const Tiles& tiles, u32 number,
                       LookBack chain) {
  const Position position = tiles[number];
  Tile& tile = Tile::of_block();
  const Step& step = tile.step;
  const Held digit = {step.digit};
  Key keys[kItems];
  Word words[kItems];
  load_keys(step.from.key_loader(leaves) + position.span.start + position.first(), position.count(),
            kItems, keys);
  if (kWords) load_words(step.from, leaves, position, 0, words);

  if (kBlocksPerSm == 1) prefetch_tile(tiles, number + block_count() / 4);
  UNROLL
  for (Key& key : keys) key = Held::of(key);

  const Bin bin = tile.count(keys, kItems, digit, [&](u32 count) {
    if (position.number > 0) chain.send_count(count);
  });

  // Another stream may have changed the keys since they were counted, so a digit is kept within its
  // segment.
  const u32 real =
      least<u32>(bin.start + bin.count, position.count()) - least<u32>(bin.start, position.count());
  const Count last_start = position.span.length - real;
  Count start = 0;
  if (position.number == 0) {
    const Count* const histogram =
        args.histograms + (u64(position.segment) * kPasses + step.pass) * kDigits;
    start = tile.scan.exclusive_sum<Count>(Tile::has_digit() ? histogram[thread_index()] : 0);
    start = least(start, last_start);
    if (Tile::has_digit()) chain.send_end(start + bin.count);
  }
  u16 ranks[kItems];
  tile.rank(keys, kItems, digit, [&](int k, u32 rank) {
    if (kWords) tile.words[ranks[k] = rank] = words[k];
  });
  if (Tile::has_digit()) {
    if (position.number > 0) {
      start = least(chain.look_back(position.number), last_start);
      chain.send_end(start + bin.count);
    }
    tile.shifts[thread_index()] = start - bin.start;
  }
  sync_block();

  const auto place = [&](int at) { return u64(Count(tile.shifts[digit(tile.keys[at])] + at)); };
  const bool widens = config::kWidens && step.is_last;
  Word* const to_words = as_global(step.to.values) + position.span.start * (kWords + widens);
  const auto put = [&](u64 to, Word word) {
    if (widens) {
      reinterpret_cast<Result*>(to_words)[to] = word;
    } else {
      to_words[to * kWords] = word;
    }
  };
  if (step.to.keys) {
    Key* const to_keys = as_global(step.to.keys) + position.span.start;
    for_places(position.count(), [&](int, int at) {
      const Key key = tile.keys[at];
      const u64 to = place(at);
      if (kWords) put(to, tile.words[at]);
      to_keys[to] = Held::key(key);
    });
  } else if (kWords) {
    for_places(position.count(), [&](int, int at) { put(place(at), tile.words[at]); });
  }
  UNROLL_IF(false)
  for (int w = 1; w < kWords; w++) {
    load_words(step.from, leaves, position, w, words);
    sync_block();
    UNROLL
    for (int k = 0; k < kItems; k++) tile.words[ranks[k]] = words[k];
    sync_block();
    for_places(position.count(),
               [&](int, int at) { to_words[place(at) * kWords + w] = tile.words[at]; });
  }
}

// A thread holds its keys of two tiles. Where they leave room, 512 threads are to fit an SM.
KERNEL(kThreads, kItems * sizeof(Key) <= 192 ? 512 / kThreads : 1)
count_digits(const Arguments args, const Leaves leaves) { count_all_digits(args, leaves); }

KERNEL(kThreads, kBlocksPerSm) onesweep(const Arguments args, const Leaves leaves, u32 step) {
  await_previous_kernel();
  const Schedule schedule(args);
  if (step >= schedule.sweeps()) return;
  if (thread_index() == 0) Tile::of_block().step = schedule[step];
  const Tiles tiles(args);
  const u32 count = tiles.count();
  u32& ticket = Tile::of_block().ticket;
  for (;;) {
    if (thread_index() == 0) ticket = atomic_fetch_add(&args.plan->tickets[step], 1u);
    sync_block();
    const u32 tile = ticket;
    if (tile >= count) return;
    sweep_tile(args, leaves, tiles, tile,
               LookBack(args.states + u64(tile) * kDigits + thread_index(), step));
  }
}

}  // namespace warpline
