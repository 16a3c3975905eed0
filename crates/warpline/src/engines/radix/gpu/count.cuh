// Counts the digits of all passes, and notes which of those are needed.
#pragma once
#include "engines/radix/gpu/tile.cuh"
#include "engines/radix/gpu/tiles.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::kCopies;

// A thread's keys of a tile.
struct Share {
  Key keys[kItems];
  // The key before the warp's first, unless that starts the segment.
  Key before;
  // The places from the first of them to the tile's end.
  int left;

  DEVICE void load(const Arguments& args, const Leaves& leaves, Position position) {
    const Keys segment = args.keys(leaves) + position.span.start;
    const int first = Tile::first_place(kItems), count = position.count();
    load_keys(segment + position.first(), count, kItems, keys);
    before = segment[greatest<u64>(position.first() + least(first - lane_index(), count), 1) - 1];
    left = count - first;
  }
};

// What a warp has seen. Once that leaves no pass to skip, it looks no more.
class Survey {
 public:
  DEVICE void add(const Arguments& args, const Share& share) {
    const Key before = args.code(share.before);
    if (!descends_) {
      bool descends = false;
      Key earlier = before;
      UNROLL
      for (const Key key : share.keys) {
        const Key code = args.code(key);
        descends |=
            code < shuffle(lane_index() == kWarpSize - 1 ? earlier : code, lane_index() - 1);
        earlier = code;
      }
      descends_ = ballot(descends);
    }
    if (varying_ == (1u << kPasses) - 1) return;
    Key bits = 0;
    UNROLL
    for (int k = 0; k < kItems; k++)
      bits |= k * kWarpSize < share.left ? args.code(share.keys[k]) ^ before : 0;
    UNROLL
    for (int pass = 0; pass < kPasses; pass++)
      varying_ |= u32(ballot(args.digit(pass).of_code(bits)) != 0) << pass;
  }

  DEVICE void publish(config::Plan& plan) const {
    if (lane_index() == 0 && descends_) store_relaxed(&plan.descends, 1u);
    if (lane_index() < kPasses && varying_ >> lane_index() & 1)
      store_relaxed(&plan.varies[lane_index()], 1u);
  }

 private:
  bool descends_ = false;
  u32 varying_ = 0;
};

DEVICE void flush(const Arguments& args, u32 segment, u32* counters) {
  sync_block();
  for_each_in_block(kPasses * kDigits, [&](u32 bin) {
    u32 total = 0;
    UNROLL
    for (u32 copy = 0; copy < kCopies; copy++) {
      u32& counter = counters[bin * kCopies + (copy + bin / (32 / kCopies)) % kCopies];
      total += counter, counter = 0;
    }
    if (total) atomic_add(args.histograms + u64(segment) * kPasses * kDigits + bin, Count(total));
  });
  sync_block();
}

// It also clears the tiles' states. The padding adds only to the last digit, which nothing follows.
DEVICE void count_all_digits(const Arguments& args, const Leaves& leaves) {
  const Tiles tiles(args);
  const u32 first = u64(tiles.count()) * block_index() / block_count(),
            end = u64(tiles.count()) * (block_index() + 1) / block_count();
  if (first == end) return;
  u32* const counters = static_cast<u32*>(shared_memory());
  const SharedAddress own(counters + lane_index() % kCopies);
  Position position = tiles[first];
  const int first_pass = droppable_digits(args);
  Survey survey;
  Share next;
  next.load(args, leaves, position);
  for_each_in_block(kPasses * kDigits * kCopies, [&](u32 at) { counters[at] = 0; });
  sync_block();

  for (u32 tile = first; tile < end; tile++) {
    const u32 segment = position.segment;
    const Share share = next;
    if (tile + 1 < end) next.load(args, leaves, position = tiles[tile + 1]);
    survey.add(args, share);
    if (Tile::has_digit()) args.states[u64(tile) * kDigits + thread_index()] = 0;
    UNROLL
    for (int pass = 0; pass < kPasses; pass++) {
      if (pass < kMostDropped && pass < first_pass) continue;
      const Digit digit = args.digit(pass);
      UNROLL
      for (const Key key : share.keys) own.increment(4 * kCopies * (pass * kDigits + digit(key)));
    }
    if (tile + 1 == end || position.segment != segment) flush(args, segment, counters);
  }
  survey.publish(*args.plan);
}

}  // namespace warpline
