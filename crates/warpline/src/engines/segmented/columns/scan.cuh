// Scans the runs of columns, each in a tree of its own, in one pass.
//
// Blocks draw tiles by ticket. A tile is a window of `access/segments.cuh`, in the lines of a team
// of `kTeam` threads. Each team takes every so-manyth slot, and leaves its total in shared memory.
// There slot n of a piece becomes the total of the `n & -n` that end with it, so a prefix is a fold
// of one node for each set bit. The pieces of a long run do the same by looking back.
#include "access/segments.cuh"
#include "engines/segmented/lines.cuh"
#include "grid/prefix/tree_look_back.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::kDepth, config::kGroupBits, config::kWindowBits, config::kLevels, config::kTeam,
    config::kThreads;

constexpr int kTeams = kThreads / kTeam, kSlots = kTeams * kDepth, kPiece = kSlots * kItems;

// The pieces that a window owns may reach through the next.
struct Shared {
  Node nodes[2 * kSlots][kTeam];
  Node found[kLevels * kTeam];
  u64 ticket;
  // Each piece's first place and slot. After the last piece comes the end of its run.
  u64 places[kSlots + 2];
  u32 slots[kSlots + 2];
  // Each slot's piece, and its number in that from 1, or just 1 if it is not whole.
  u16 pieces[2 * kSlots], numbers[2 * kSlots];
};
static_assert(sizeof(Shared) <= config::kSharedBytes);

DEVICE u32 team_index() { return u32(thread_index()) / kTeam; }
DEVICE u32 member_index() { return u32(thread_index()) % kTeam; }

// The items of a slot.
struct Group {
  u64 place;
  u32 rank;
  int count;
};

class Tile {
 public:
  // It has a barrier.
  DEVICE Tile(Shared& shared, const Segments& segments, const SlotWindow* window)
      : shared_(shared) {
    const SlotWindow own = *window;
    earlier_pieces = own.earlier_pieces, first_run = own.next_run - (earlier_pieces > 0);
    pieces = window[1].next_run - first_run;
    const u64 first_slot = segments.slot(own.place, first_run, kGroupBits);
    for_each_in_block(pieces + 1, [&](u32 at) {
      const u64 place = shared.places[at] = at > 0 ? segments.start(first_run + at) : own.place;
      shared.slots[at] = segments.slot(place, first_run + at, kGroupBits) - first_slot;
    });
    sync_block();
    slots = pieces > 0
                ? shared.slots[pieces - 1] + least<u32>(length(pieces - 1) / kItems + 1, kSlots)
                : 0;
  }

  // A whole piece has `kPiece` items. Any other ends its run.
  DEVICE u32 length(u32 piece) const {
    return least<u64>(shared_.places[piece + 1] - shared_.places[piece], kPiece);
  }

  DEVICE Group group(u32 piece, u32 rank) const {
    const u32 items = length(piece), before = least(rank * kItems, items);
    return {shared_.places[piece] + before, rank, int(least<u32>(items - before, kItems))};
  }

  DEVICE Node& node(u32 slot) const { return shared_.nodes[slot][member_index()]; }

  // Extends a prefix by a piece's slots from one number up to another, which has all the first's
  // set bits.
  DEVICE Prefix<Node> fold(Prefix<Node> prefix, u32 piece, u32 from, u32 to) const {
    const u32 before = shared_.slots[piece] + from - 1;
    return fold_bits(prefix, to - from, [&](u32 n) { return node(before + n); }, Join{});
  }

  // Leaves the nodes of the whole slots. It ends with a barrier.
  DEVICE void sweep_up(const OwnLines& lines) const {
    bool has_more = false;
    UNROLL_IF(false)
    for (u32 first = team_index(); first < slots; first += kSlots) {
      OwnLines::Pending pending[kDepth];
      bool is_whole[kDepth];
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        const u32 slot = first + d * kTeams, piece = piece_of(slot);
        const Group own = group(piece, slot - shared_.slots[piece]);
        is_whole[d] = own.count == kItems;
        pending[d] = lines.start(own.place, is_whole[d] ? kItems : 0);
        has_more |= is_whole[d] && own.rank % 2;
        if (slot < slots && member_index() == 0)
          shared_.pieces[slot] = piece, shared_.numbers[slot] = is_whole[d] ? own.rank + 1 : 1;
      }
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        if (!is_whole[d]) continue;
        Node nodes[kItems];
        lines.finish(pending[d], nodes);
        node(first + d * kTeams) = thread_upsweep(nodes, Join{});
      }
    }
    UNROLL_IF(false)
    for (u32 span = 1; sync_block_or(has_more); span *= 2) {
      has_more = false;
      UNROLL_IF(false)
      for (u32 slot = team_index(); slot < slots; slot += kTeams) {
        const u32 number = shared_.numbers[slot];
        if (!(number & (2 * span - 1))) node(slot) = Join{}(node(slot - span), node(slot));
        has_more |= !(number & (4 * span - 1));
      }
    }
  }

  // Sends the node of a whole piece, and returns the bounds of the first. Only the last team gets
  // the second.
  DEVICE Bounds<Node> look_back(u64* nodes, u64 part, u64 across, Prefix<Node> init) const {
    const u32 last = pieces - 1;
    const auto chain = [&](u32 piece, u32 earlier) {
      const bool is_whole = length(piece) == kPiece;
      return TreeLookBack<Node, Join, kTeam, kPiece, kLevels>{
          nodes,   shared_.places[piece] / kPiece * across + part, across, earlier, member_index(),
          is_whole};
    };
    if (length(last) == kPiece && !continues(last) && team_index() == 0)
      chain(last, 0).send(node(shared_.slots[last] + kSlots - 1));
    if (!continues(0)) return {init};
    const Node total = length(0) == kPiece ? node(kSlots - 1) : Node{};
    return chain(0, earlier_pieces)
        .bounds(init, total, team_index(), kTeams, shared_.found, NoCarry<Node>{});
  }

  DEVICE bool continues(u32 piece) const { return piece == 0 && earlier_pieces > 0; }

  u64 first_run;
  u32 earlier_pieces, pieces, slots;

 private:
  DEVICE u32 piece_of(u32 slot) const {
    u32 piece = 0;
    UNROLL_IF(false)
    for (u32 step = 1u << (63 - leading_zeros(pieces)); step > 0; step /= 2) {
      if (piece + step < pieces && shared_.slots[piece + step] <= slot) piece += step;
    }
    return piece;
  }

  Shared& shared_;
};

// The items are read again, from the caches.
DEVICE void scan_tile(Shared& shared, const Tile& tile, const OwnLines& lines,
                      const config::Job& job, u64 length, Bounds<Node> first) {
  UNROLL_IF(false)
  for (u32 start = 0; start < tile.slots; start += kTeams) {
    // A team past the last slot has no items, and stands where those end.
    const u32 slot = start + team_index(), piece = shared.pieces[least(slot, tile.slots - 1)];
    const Group own = tile.group(piece, slot - shared.slots[piece]);

    const OwnLines::Pending pending = lines.start(own.place, own.count);

    // The two prefixes share their leading nodes.
    const u32 rank = own.count > 0 ? own.rank : 0, common = rank & (rank + 1);
    const Prefix<Node> both =
        tile.fold(choose(tile.continues(piece), first.before, lines.init()), piece, 0, common);
    Bounds<Node> bounds = {tile.fold(both, piece, common, rank)};
    if (own.count == kItems)
      bounds.after = choose(tile.continues(piece) && rank == kSlots - 1, first.after,
                            both.then(tile.node(slot), Join{}));

    Node nodes[kItems];
    lines.finish(pending, nodes);
    thread_upsweep(nodes, Join{});
    thread_downsweep(nodes, bounds, Join{});
    if (job.total && own.count > 0 && own.place + own.count == length)
      lines.write_totals(pick(nodes, own.count - 1));
    if (job.exclusive) {
      UNROLL
      for (int k = kItems - 1; k >= 0; k--) nodes[k] = k ? nodes[k - (k > 0)] : bounds.before.value;
    }
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if (k < own.count) lines.write(lines.index(own.place + k), nodes[k]);
    }
  }
  if (job.total && length == 0 && tile.first_run == 0 && team_index() == 0)
    lines.write_totals(lines.init().value);
}

KERNEL(kThreads, config::kBlocksPerSm)
scan_runs(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
          const Leaves leaves) {
  Shared& shared = *static_cast<Shared*>(shared_memory());
  await_previous_kernel();
  const Segments segments(args.windows.segments);
  const u64 across = (args.lines / kColumns + kTeam - 1) / kTeam;
  const u64 tiles = segments.windows(kGroupBits, kWindowBits) * across;
  while (true) {
    if (thread_index() == 0) shared.ticket = atomic_fetch_add(args.windows.ticket, 1ull);
    sync_block();
    const u64 ticket = shared.ticket;
    if (ticket >= tiles) return;
    const u64 window = across > 1 ? ticket / across : ticket, part = ticket - window * across;
    const OwnLines lines(args, leaves, (part * kTeam + member_index()) * kColumns,
                         segments.length(), host_init, {a, b, c});
    const Tile tile(shared, segments, args.windows.windows + window);
    if (tile.pieces == 0) continue;
    tile.sweep_up(lines);
    const Bounds<Node> first = tile.look_back(args.windows.nodes, part, across, lines.init());
    scan_tile(shared, tile, lines, args.job, segments.length(), first);
  }
}

}  // namespace warpline
