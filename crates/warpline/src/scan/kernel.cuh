// The scan kernel: one pass over memory, in the tree order.
//
// `kBlocks` resident blocks take tiles in turn, so a row, a strip, a tile and a round of tiles are
// all nodes of the tree. A block sends a tile's total to the others as soon as the tile arrives,
// and scans it `kLag` rounds later, by when their totals are normally there and nobody waits.
//
// Each of `kWarps` worker warps streams its own strips. One more warp, the spine, turns their
// totals into their bounds. The two meet at one barrier a round.
//
// `gpu.rs` defines, ahead of this file:
//   Input, Value, Output, Key         the types read, accumulated, written and compared
//   widen, combine, finish, same_key  the functions between them
//   kExact                            whether `combine` gives the same bits in any grouping
//   kKeyed, kBulk, kItems, kWarps, kBlocks, kBlocksPerProcessor, kLag, kStages, kSharedBytes
#include "mailbox.cuh"
#include "pipeline.cuh"
#include "tree.cuh"

// Mirrors `Arguments` in `gpu.rs`.
struct Arguments {
  const Input* input;
  Output* output;
  const Key* keys;
  const Value* init;  // null if the initial value comes from the host, or there is none
  Value* total;       // null if it is not wanted
  MailboxMemory* mailbox;
  u64 length;
  u32 has_init;
  u32 exclusive;
};

// A partial result. By key, it also says whether a run starts within it.
template <bool>
struct Partial {
  Value value;
};
template <>
struct Partial<true> {
  Value value;
  u32 run_starts;  // any bits, so that a row's flags fold into one test of its mask
};
template <>
constexpr int kDataBytes<Partial<true>> = (sizeof(Value) + 3) / 4 * 4 + 4;
using Node = Partial<kKeyed>;

struct Join {
  DEVICE Partial<false> operator()(Partial<false> l, Partial<false> r) const {
    return {combine(l.value, r.value)};
  }
  DEVICE Partial<true> operator()(Partial<true> l, Partial<true> r) const {
    return {choose(r.run_starts, r.value, combine(l.value, r.value)), l.run_starts | r.run_starts};
  }
};

constexpr int kStripItems = kWarpSize * kItems;
constexpr int kTileItems = kWarps * kStripItems;
using WarpRoute = Route<kStripItems, u64(kBlocks) * kTileItems>;
using InputStrip = Strip<Input, kItems>;
using OutputStrip = Strip<Output, kItems>;
using KeyStrip = Strip<Key, kItems>;

// Results replace the items in their stage, and are at least as wide.
constexpr int kStageVectors = OutputStrip::kStageVectors;
constexpr int kKeyStageVectors = kKeyed ? KeyStrip::kStageVectors : 8;

// `Shape::shared_bytes` in `shape.rs` bounds the size of this.
struct Shared {
  Vector stages[kWarps][kStages][kStageVectors];
  Vector key_stages[kWarps][1][kKeyStageVectors];
  u64 landed[kWarps][kStages];
  u64 keys_landed[kWarps][1];
  // Indexed by the round's parity: one side fills a set while the other still reads the last.
  Node totals[2][kWarps];
  Bounds<Node> bounds[2][kWarps];
};

// Finds where runs start: bit k of a lane's mask stands for item k of its row.
class RunStarts {
 public:
  DEVICE RunStarts(Shared& shared, const Key* keys, const WarpRoute& route)
      : pipeline_(shared.key_stages[warp_index()], shared.keys_landed[warp_index()], keys, route),
        keys_(keys),
        route_(route) {
    preload(0);
  }

  DEVICE u32 take(u32 round) {
    Key keys[kItems];
    pipeline_.take(round);
    KeyStrip::read_row(pipeline_.stage(round), keys);
    pipeline_.fence();
    const int lane = lane_index();
    const Key previous = choose(lane == 0, before_strip_, from_lane(keys[kItems - 1], lane - 1));
    u32 starts = !same_key(previous, keys[0]) || (lane == 0 && route_.start(round) == 0);
    UNROLL
    for (int k = 1; k < kItems; k++) starts |= u32(!same_key(keys[k - 1], keys[k])) << k;
    pipeline_.advance(round);
    preload(round + 1);
    return starts;
  }

 private:
  DEVICE void preload(u32 round) {
    if (route_.start(round) > 0 && route_.count(round) > 0) {
      before_strip_ = keys_[route_.start(round) - 1];
    }
  }

  Pipeline<Key, kItems, 1, 0, kKeyStageVectors, kBulk, WarpRoute> pipeline_;
  const Key* keys_;
  const WarpRoute route_;
  Key before_strip_ = {};
};

struct NoRuns {
  DEVICE NoRuns(Shared&, const Key*, const WarpRoute&) {}
  DEVICE u32 take(u32) { return 0; }
};

// Reads this lane's row as leaves of the tree. By key, the initial value opens every run.
template <bool kByKey>
DEVICE void read_leaves(const Vector* stage, u32 starts, Prefix<Value> init,
                        Partial<kByKey> (&leaves)[kItems]) {
  Input items[kItems];
  InputStrip::read_row(stage, items);
  UNROLL
  for (int k = 0; k < kItems; k++) leaves[k].value = widen(items[k]);
  if constexpr (kByKey) {
    UNROLL
    for (int k = 0; k < kItems; k++) leaves[k].run_starts = starts & 1u << k;
    if (!init.present) return;
    UNROLL
    for (auto& leaf : leaves) {
      if (leaf.run_starts) leaf.value = combine(init.value, leaf.value);
    }
  }
}

// Replaces this lane's row by its results, given its inclusive prefixes and the one before them.
DEVICE void write_results(Vector* stage, bool exclusive, u32 starts, Value init, Node before,
                          const Node (&prefixes)[kItems]) {
  Output results[kItems];
  if (exclusive) {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      results[k] = finish(choose(kKeyed && starts >> k & 1, init, before.value));
      before = prefixes[k];
    }
    OutputStrip::write_row(stage, results);
  } else {
    UNROLL
    for (int k = 0; k < kItems; k++) results[k] = finish(prefixes[k].value);
    OutputStrip::write_row(stage, results);
  }
}

DEVICE void run_worker(Shared& shared, const Arguments& args, Prefix<Value> init, u32 rounds) {
  const int warp = warp_index(), lane = lane_index();
  const WarpRoute route(u64(block_index()) * kTileItems + warp * kStripItems, rounds, args.length);
  If<kKeyed, RunStarts, NoRuns> runs(shared, args.keys, route);
  Pipeline<Input, kItems, kStages, kLag, kStageVectors, kBulk, WarpRoute> pipeline(
      shared.stages[warp], shared.landed[warp], args.input, route);

  // What a lane remembers of a row between summing and scanning it.
  struct Summary {
    Node node;
    u32 starts;
  };
  Delay<Summary, kLag> summaries;

  for (u32 step = 0; step < rounds + kLag; step++) {
    Node row[kItems];
    Summary newest = {};
    if (step < rounds) {
      newest.starts = runs.take(step);
      pipeline.take(step);
      read_leaves(pipeline.stage(step), newest.starts, init, row);
      newest.node = warp_up<kWarpSize>(thread_up(row, Join{}), Join{});
      if (lane == kWarpSize - 1) shared.totals[step % 2][warp] = newest.node;
    }
    sync_block();
    if (step >= kLag) {
      const u32 round = step - kLag;
      Vector* const stage = pipeline.stage(round);
      const auto [node, starts] = summaries.oldest();
      const auto bounds = warp_down<kWarpSize>(node, shared.bounds[round % 2][warp], Join{});
      read_leaves(stage, starts, init, row);
      thread_scan<kExact>(row, bounds, Join{});

      const u64 last = args.length - 1 - route.start(round) - lane * kItems;
      if (args.total && last < kItems) *args.total = pick(row, last).value;

      if (sizeof(Output) > sizeof(Input)) sync_warp();  // Wider results cover other lanes' items.
      write_results(stage, args.exclusive, starts, init.value, bounds.before.value, row);
      pipeline.fence();
      OutputStrip::store(args.output + route.start(round), stage, route.count(round));
    }
    pipeline.advance(step);
    summaries.push(newest);
  }
}

// Turns the totals that all blocks send into the bounds of this block's tiles.
class TileScan {
 public:
  DEVICE TileScan(MailboxMemory* memory, Prefix<Node> start, u64 tiles)
      : mailbox_(memory), rounds_(start), tiles_(tiles) {}

  DEVICE void send(u32 round, Node total) const { mailbox_.send(round, total); }

  DEVICE Bounds<Node> bounds(u32 round) {
    // Later tiles matter only to later rounds.
    const u64 tile = u64(round) * kBlocks + block_index();
    const int senders = tile + kBlocks < tiles_ ? kBlocks : block_index() + 1;
    Node nodes[kPerLane];
    mailbox_.receive(round, senders, nodes);
    if (tile == tiles_ - 1) mailbox_.close(round + 1);

    const Node node = warp_up<kLanes>(thread_up(nodes, Join{}), Join{});
    const Prefix<Node> before_round = rounds_.end();
    rounds_.push(from_lane(node, kLanes - 1), Join{});
    const auto bounds = warp_down<kLanes>(node, {before_round, rounds_.end().value}, Join{});
    thread_down(nodes, bounds, Join{});

    const int lane = block_index() / kPerLane, k = block_index() % kPerLane;
    const Node before = choose(k == 0, bounds.before.value, pick(nodes, k - 1));
    return {{from_lane(before, lane), block_index() > 0 || before_round.present},
            from_lane(pick(nodes, k), lane)};
  }

 private:
  // Sending round r follows receiving r - kLag, which each block sent after receiving r - 2 kLag.
  using Box = Mailbox<Node, kBlocks, 2 * kLag>;
  static constexpr int kLanes = Box::kLanes, kPerLane = Box::kPerLane;

  Box mailbox_;
  Counter<Node> rounds_;
  u64 tiles_;
};

DEVICE void run_spine(Shared& shared, const Arguments& args, Prefix<Value> init, u64 tiles,
                      u32 rounds) {
  const int lane = lane_index();
  // By key, the first item starts a run and so hides whatever stands before it.
  const Prefix<Node> start = {{init.value}, init.present};
  TileScan tile_scan(args.mailbox, start, tiles);
  Delay<Node, kLag> nodes;

  for (u32 step = 0; step < rounds + kLag; step++) {
    if (step >= kLag) {
      const u32 round = step - kLag;
      const Node node = nodes.oldest();
      Bounds<Node> tile;
      if (tiles == 1) {
        tile = {start, start.then(node, Join{})};  // Only the last warp's lane uses `after`.
      } else {
        tile = tile_scan.bounds(round);
      }
      const auto bounds = warp_down<kWarps>(node, tile, Join{});
      if (lane < kWarps) shared.bounds[round % 2][lane] = bounds;
    }
    sync_block();
    Node node = {};
    if (step < rounds) {
      node = warp_up<kWarps>(shared.totals[step % 2][lane % kWarps], Join{});
      if (lane == kWarps - 1 && tiles > 1) tile_scan.send(step, node);
    }
    nodes.push(node);
  }
}

static_assert(sizeof(Shared) <= kSharedBytes);

KERNEL((kWarps + 1) * kWarpSize, kBlocksPerProcessor) scan(Arguments args, Value host_init) {
  Shared& shared = *static_cast<Shared*>(shared_memory());
  Prefix<Value> init = {host_init, args.has_init != 0};
  if (args.init) init.value = *args.init;
  if (args.length == 0) {
    if (thread_index() == 0) *args.total = init.value;
    return;
  }
  const u64 tiles = (args.length + kTileItems - 1) / kTileItems;
  const u32 rounds = (tiles - block_index() + kBlocks - 1) / kBlocks;
  if (warp_index() < kWarps) {
    run_worker(shared, args, init, rounds);
  } else {
    run_spine(shared, args, init, tiles, rounds);
  }
}
