// The warp that turns the workers' totals into their bounds.
#pragma once
#include "engines/single_pass/schedule.cuh"
#include "grid/prefix/all_gather.cuh"
#include "grid/prefix/open_gather.cuh"

namespace warpline {

// What the spine asks of the grid, where all blocks are resident.
template <class Node, class Join, class Carry>
struct Waves : AllGather<Node, Join, kBlocks, kTileItems, kLag, Carry> {
  using AllGather<Node, Join, kBlocks, kTileItems, kLag, Carry>::AllGather;

  DEVICE void request_tile() {}
  DEVICE void post_tile(u32) {}
};

// The same where they draw tickets. A tile waits only for earlier ones, whose blocks have started.
template <class Node, class Join, class Carry>
class Tickets {
 public:
  DEVICE Tickets(MailboxMemory* memory, Prefix<Node> start, u64 tiles, const Carry&)
      : epoch_(memory), gather_(start), tiles_(tiles), draws_(tiles > 1) {
    // One at a time: were a block's first tiles neighbours, each block would wait for the one
    // before.
    UNROLL_IF(false)
    for (u32 wave = 0; wave < kLead; wave++) request_tile(), post_tile(wave);
    sync_roles();
  }

  // The two halves of a draw, between which its latency can pass.
  DEVICE void request_tile() {
    if (draws_) drawn_ = epoch_.request_ticket();
  }
  DEVICE void post_tile(u32 wave) {
    u32 tile = tiles_ == 1 && wave == 0 ? 0 : tiles_;
    if (draws_) {
      tile = epoch_.take_ticket(drawn_);
      // Each block draws one too many, unless there is a block for every tile.
      const bool has_one_each = block_count() >= tiles_;
      if (tile + 1 == tiles_ + (has_one_each ? 0 : block_count())) epoch_.close(1);
      draws_ = tile < tiles_ && !has_one_each;
    }
    if (lane_index() == 0) Turns::ticket(wave) = tile;
  }

  DEVICE void send(u32 wave, Node total) const {
    gather_.send(epoch_.words(), epoch_.tag(0), Turns::ticket(wave), total);
  }
  DEVICE void peek(u32) {}
  DEVICE Bounds<Node> bounds(u32 wave) {
    return gather_.bounds(epoch_.words(), epoch_.tag(0), Turns::ticket(wave));
  }

 private:
  Epoch epoch_;
  OpenGather<Node, Join, config::kGroup> gather_;
  u32 tiles_;
  bool draws_;
  u64 drawn_ = 0;
};

template <class Join, class Node, class Carry>
DEVICE void run_spine(MailboxMemory* mailbox, Prefix<Node> start, Schedule schedule, Carry carry) {
  auto& shared = Shared<Node>::of_block();
  const bool is_alone = !kResumes && schedule.tiles == 1;
  If<kDrawsTickets, Tickets<Node, Join, Carry>, Waves<Node, Join, Carry>> grid(
      mailbox, start, schedule.tiles, carry);
  Delay<Node, kLag> nodes;

  for (u32 step = 0; schedule.reaches(step); step++) {
    grid.request_tile();
    if (step >= kLag) {
      const u32 wave = step - kLag;
      const Node node = nodes.oldest();
      Bounds<Node> tile;
      if (is_alone) {
        tile = {start, start.then(node, Join{})};  // Only the last warp's lane uses `after`.
      } else {
        tile = grid.bounds(wave);
      }
      BlockScan<Node, kWarps>::downsweep(node, tile, shared.bounds[wave % 2], Join{});
    }
    grid.post_tile(step + kLead);
    sync_roles();
    if (step >= kLag) grid.peek(step + 1 - kLag);
    Node node = {};
    if (schedule.has(step)) {
      node = carry.template sweep_warp<kStripItems, kWarps>(shared.scans[step % 2].own_total(),
                                                            schedule.tile_position(step), Join{});
      if (lane_index() == kWarps - 1 && !is_alone) grid.send(step, node);
    }
    nodes.push(node);
  }
}

}  // namespace warpline
