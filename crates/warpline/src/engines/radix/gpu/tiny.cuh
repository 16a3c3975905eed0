// A few lanes take a segment. If it is tiny, they sort it.
// By offsets, the other segments are listed for their own kernels.
#include "block/group.cuh"
#include "engines/radix/gpu/network.cuh"

namespace warpline {

// A network is not stable. That does not matter if equal keys are the same, and a narrow code has
// room for its index. Any other key looks for its place among the sorted codes.
constexpr bool kIsPlain = config::kIsPlain && !kInfinity, kHasIndex = !kIsPlain && sizeof(Key) <= 2;
constexpr int kSizes = kLog2<kTinyLanes> + 1;

struct Staged {
  // The block's keys, and where each sorted one came from.
  Key keys[kPadded<kThreads * kTinyItems>];
  u16 origins[kPadded<kThreads * kTinyItems>];
  // By offsets: the segments of a batch that take teams of each size.
  u16 members[kSizes][kThreads];
  u32 counts[kSizes];

  static DEVICE Staged& of_block() {
    static_assert(sizeof(Staged) <= config::kTinyBytes, "`Shape::plan` must bound this");
    return *static_cast<Staged*>(shared_memory());
  }
};

// Some neighbouring lanes, and the length of their segment.
struct Team {
  int lanes, count;

  DEVICE int lane() const { return thread_index() & (lanes - 1); }
  DEVICE u32 place(u32 at) const { return padded((thread_index() & -lanes) * kTinyItems + at); }

  template <class Visit>
  DEVICE void for_own(Visit visit) const {
    UNROLL
    for (int k = 0; k < kTinyItems; k++) {
      if (const int at = k * lanes + lane(); at < count) visit(k, at);
    }
  }

  // The place of the first staged code that is not less.
  DEVICE u32 find(Key code) const {
    u32 found = place(0);
    UNROLL
    for (int step = kTinyMost / 2; step > 0; step /= 2) {
      if (step < lanes * kTinyItems && Staged::of_block().keys[found + padded(step - 1)] < code)
        found += padded(step);
    }
    return found;
  }
};

// Moves each place on by the number of earlier keys that have found the same.
DEVICE void break_ties(const Team& team, u32 (&places)[kTinyItems]) {
  u16* const counts = Staged::of_block().origins;
  const u64 earlier = (1ull << lane_index()) - 1;
  team.for_own([&](int, int at) { counts[team.place(at)] = 0; });
  sync_warp();
  UNROLL
  for (int k = 0; k < kTinyItems; k++) {
    const bool is_live = k * team.lanes + team.lane() < team.count;
    const u32 first = places[k] - places[k] / 33;
    u64 peers = match_any(first % 256) & ballot(is_live);
    UNROLL
    for (u32 bit = 256; bit < kWarpSize * kTinyItems; bit *= 2)
      peers &= ballot(first & bit) ^ (first & bit ? 0 : ~0ull);
    const u32 before = (is_live ? counts[places[k]] : 0) + count_ones(peers & earlier);
    sync_warp();
    if (peers >> lane_index() == 1) counts[places[k]] = before + 1;
    sync_warp();
    places[k] = padded(first + before);
  }
}

DEVICE void sort_in_team(const Arguments& args, const Leaves& leaves, Span span, int lanes) {
  Staged& staged = Staged::of_block();
  const Team team = {lanes, int(span.length)};
  const int first = team.lane() * kTinyItems;
  Key keys[kTinyItems] = {};
  team.for_own([&](int k, int at) { keys[k] = args.keys(leaves)[span.start + at]; });
  Network network;
  UNROLL
  for (int k = 0; k < kTinyItems; k++) {
    const int at = k * lanes + team.lane();
    const Network::Code code = at < team.count ? args.code(keys[k]) : Key(Order::kAll);
    network.own[k] = kHasIndex ? code << 16 | at : code;
  }
  network.sort(lanes);

  if (kHasIndex) team.for_own([&](int k, int at) { staged.keys[team.place(at)] = keys[k]; });
  UNROLL
  for (int k = 0; k < kTinyItems; k++) {
    if (kHasIndex) {
      staged.origins[team.place(first + k)] = network.own[k];
    } else {
      staged.keys[team.place(first + k)] =
          kIsPlain ? Order::decode(network.own[k]) : network.own[k];
    }
  }
  sync_warp();
  if (!kIsPlain && !kHasIndex) {
    u32 places[kTinyItems];
    UNROLL
    for (int k = 0; k < kTinyItems; k++) places[k] = team.find(args.code(keys[k]));
    if (network.has_ties(team.lane(), team.count)) break_ties(team, places);
    sync_warp();
    team.for_own(
        [&](int k, int at) { staged.keys[places[k]] = keys[k], staged.origins[places[k]] = at; });
    sync_warp();
  }

  const auto origin = [&](int at) { return kIsPlain ? at : staged.origins[team.place(at)]; };
  if (args.to.keys) {
    team.for_own([&](int, int at) {
      args.to.keys[span.start + at] = staged.keys[team.place(kHasIndex ? origin(at) : at)];
    });
  }
  UNROLL_IF(false)
  for (int w = 0; w < kWords; w++) {
    Word words[kTinyItems];
    team.for_own([&](int k, int at) { words[k] = args.word(leaves, span, origin(at), w); });
    sync_warp();  // They may be sorted in place.
    team.for_own([&](int k, int at) { args.results()[(span.start + at) * kWords + w] = words[k]; });
  }
  sync_warp();
}

// The whole warp brings a segment each, and lists those that are not tiny.
DEVICE void list(const Arguments& args, u64 segment, Span span) {
  const bool is_long = span.length > kTileItems;
  const u32 tiles = is_long ? (span.length + kTileItems - 1) / kTileItems : 0;
  u64 before = 0;
  if (is_long) {
    before = atomic_fetch_add(&args.plan->tiles_and_longs, u64(tiles) << 32 | 1);
    args.longs[u32(before)] = {span, before >> 32};
  } else if (span.length > kTinyMost) {
    args.shorts[atomic_fetch_add(&args.plan->shorts, 1u)] = segment;
  }
  for (u64 left = ballot(is_long); left; left &= left - 1) {
    const int lane = count_ones(lowest_bit(left) - 1);
    const u64 first = shuffle(before, lane);
    for (u32 tile = lane_index(), end = shuffle(tiles, lane); tile < end; tile += kWarpSize)
      args.owners[(first >> 32) + tile] = first;
  }
}

// A block groups a batch of segments by the lanes that they need, and deals them to its warps.
DEVICE void sort_batch(const Arguments& args, const Leaves& leaves, u64 first, u32 count) {
  Staged& staged = Staged::of_block();
  if (thread_index() < kSizes) staged.counts[thread_index()] = 0;
  sync_block();
  const Span own = u32(thread_index()) < count ? args.span(first + thread_index()) : Span{};
  list(args, first + thread_index(), own);
  if (own.length - 1 < kTinyMost) {
    const int size = 64 - leading_zeros((own.length - 1) / kTinyItems);
    staged.members[size][atomic_fetch_add(staged.counts + size, 1u)] = thread_index();
  }
  sync_block();
  u32 turn = warp_index();
  UNROLL_IF(false)
  for (int size = kSizes - 1; size >= 0; size--) {
    const u32 members = staged.counts[size],
              turns = ((members << size) + kWarpSize - 1) / kWarpSize;
    UNROLL_IF(false)
    for (; turn < turns; turn += kThreads / kWarpSize) {
      const u32 at = (turn * kWarpSize + lane_index()) >> size;
      const Span span = at < members ? args.span(first + staged.members[size][at]) : Span{};
      sort_in_team(args, leaves, span, 1 << size);
    }
    turn -= turns;
  }
  sync_block();
}

KERNEL(kThreads, (kTinyItems <= 8 ? 1024 : 512) / kThreads)
sort_tiny(const Arguments args, const Leaves leaves) {
  if (kByOffsets && args.plan->has_bad_offsets) return;
  const u64 segments = args.segment_count();
  const u32 batch =
      kByOffsets ? least<u64>(segments / block_count() + 1, kThreads) : kThreads / kTinyLanes;
  for (u64 first = u64(block_index()) * batch; first < segments;
       first += u64(block_count()) * batch) {
    if constexpr (kByOffsets) {
      sort_batch(args, leaves, first, least<u64>(segments - first, batch));
    } else {
      const u64 own = first + u32(thread_index()) / kTinyLanes;
      sort_in_team(args, leaves, choose(own < segments, args.span(own), Span{}), kTinyLanes);
    }
  }
}

}  // namespace warpline
