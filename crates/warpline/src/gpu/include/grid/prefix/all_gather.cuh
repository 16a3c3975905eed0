// Prefixes by all-gather: in each wave, every block reads the totals of all the others and scans
// them itself. So the grouping is the tree order, and all `kBlocks` must be resident.
#pragma once
#include "grid/carry.cuh"
#include "grid/prefix/mailbox.cuh"

namespace warpline {

// The bounds of one among a warp's tiles, from the bounds of all and what the two sweeps up left.
template <int kLanes, class Node, int kPerLane, class Join>
DEVICE Bounds<Node> bounds_of_tile(u32 tile, Node (&nodes)[kPerLane], Node node, Bounds<Node> all,
                                   Join join) {
  const Bounds<Node> bounds = warp_downsweep<kLanes>(node, all, join);
  thread_downsweep(nodes, bounds, join);
  const int lane = tile / kPerLane, k = tile % kPerLane;
  const Node before = choose(k == 0, bounds.before.value, pick(nodes, k - 1));
  return {{shuffle(before, lane), tile > 0 || all.before.present}, shuffle(pick(nodes, k), lane)};
}

// One warp of each block has one. It asks for the bounds of a wave `kLag` waves after it sent its
// total.
template <class Node, class Join, int kBlocks, u64 kTileItems, int kLag, class Carry>
class AllGather {
 public:
  DEVICE AllGather(MailboxMemory* memory, Prefix<Node> start, u64 tiles, const Carry& carry)
      : mailbox_(memory), waves_(start), tiles_(tiles), carry_(carry) {
    if constexpr (Carry::kResumes) {
      const auto node = [&](u64 waves) { return carry.pending(waves * kWaveItems); };
      waves_.start_at(carry.origin / kWaveItems, node, Join{});
    }
  }

  DEVICE void send(u32 wave, Node total) const { mailbox_.send(wave, total); }

  DEVICE void peek(u32 wave) { mailbox_.peek(wave); }

  DEVICE Bounds<Node> bounds(u32 wave) {
    // Later tiles matter only to later waves.
    const u64 tile = u64(wave) * kBlocks + block_index();
    const int senders = tile + kBlocks < tiles_ ? kBlocks : block_index() + 1;
    Node nodes[kPerLane];
    mailbox_.receive(wave, senders, nodes);
    if (tile == tiles_ - 1) mailbox_.close(wave + 1);

    // Only a wave's last block is sure to have all its totals.
    const u64 first = wave * kWaveItems, end = first + kWaveItems;
    const Carry carry = carry_.keeping_if(block_index() == kBlocks - 1 || tile == tiles_ - 1);
    const Node in_lane = carry.template sweep_thread<kTileItems>(
        nodes, first + lane_index() * kPerLane * kTileItems, Join{});
    const Node node =
        carry.template sweep_warp<kPerLane * kTileItems, kLanes>(in_lane, first, Join{});
    const Prefix<Node> before_wave = waves_.end();
    const Node newest = waves_.push(shuffle(node, kLanes - 1), Join{});
    if (lane_index() == 0) carry.keep(newest, end, lowest_bit(carry.origin + end));
    return bounds_of_tile<kLanes>(block_index(), nodes, node, {before_wave, waves_.end().value},
                                  Join{});
  }

 private:
  // Sending wave r follows receiving r - kLag, which each block sent after receiving r - 2 kLag.
  using Box = Mailbox<Node, kBlocks, 2 * kLag>;
  static constexpr int kLanes = Box::kLanes, kPerLane = Box::kPerLane;
  static constexpr u64 kWaveItems = kBlocks * kTileItems;

  Box mailbox_;
  Counter<Node, typename Carry::Count> waves_;
  u64 tiles_;
  const Carry carry_;
};

}  // namespace warpline
