// A warp's window of `access/segments.cuh` in one row, and its way through the runs there.
#pragma once
#include "access/segments.cuh"
#include "engines/segmented/rows/strip.cuh"

namespace warpline {

using config::kBlocksPerSm, config::kThreads;

constexpr u32 kGroupBits = kLog2<kItems>;

class Window {
 public:
  DEVICE Window(const Arguments& args, const Leaves& leaves, Value host_init, Parameters from_host)
      : args_(args),
        warp_(wide_block_index() * (kThreads / kWarpSize) + warp_index()),
        line_(args.lines > 1 ? warp_ / args.windows : warp_ >= args.windows),
        number_(warp_ - line_ * args.windows),
        segments(args.segments),
        lines(args, leaves, line_, segments.length(), host_init, from_host) {
    // The windows divide what the runs cover, which only the device knows.
    const u64 slots = segments.windows(kGroupBits, 0);
    while (args.windows << bits_ < slots) bits_++;
    exists = line_ < args.lines && number_ << bits_ < slots;
  }

  DEVICE u64 piece_items() const { return u64(kItems) << bits_; }

  // Finds where it starts, and keeps that for later kernels.
  DEVICE SlotWindow find() const {
    const SlotWindow start = segments.window<true>(number_, kGroupBits, bits_);
    if (lane_index() == 0) args_.starts[warp_] = start;
    return start;
  }
  DEVICE SlotWindow found() const { return args_.starts[warp_]; }

  // The items from there to the end of the run that goes on in it.
  DEVICE u64 rest_from(SlotWindow start) const {
    return segments.start(start.next_run) - start.place;
  }
  // Whether that run's last piece is here, after some whole ones.
  DEVICE bool ends_long_run(SlotWindow start) const {
    return start.earlier_pieces > 0 && rest_from(start) < piece_items();
  }

  // Each window has a node for the whole piece that it may own.
  DEVICE Node* node() const { return reinterpret_cast<Node*>(args_.nodes) + warp_; }

  // These give what `strip.cuh` reads.
  DEVICE auto items_from(u64 place) const {
    return [=](u64 at, int count, Node(&nodes)[kItems]) { read(place + at, count, nodes); };
  }
  static DEVICE auto nodes_from(const Node* first) {
    return [=](u64 at, int count, Node(&nodes)[kItems]) {
      UNROLL
      for (int k = 0; k < kItems; k++) nodes[k] = k < count ? first[at + k] : Node{};
    };
  }

  DEVICE void read(u64 place, int count, Node (&nodes)[kItems]) const {
    lines.finish(lines.start(place, count), nodes);
  }

  // The whole warp visits the pieces that start here:
  //   short_runs(run, place, slot)          each lane's slot of a strip of whole runs
  //   piece(run, place, count, is_first)    any other
  template <class ShortRuns, class Piece>
  DEVICE void for_each(SlotWindow start, ShortRuns short_runs, Piece piece) const {
    bool continues = start.earlier_pieces > 0;
    UNROLL_IF(false)
    for (u64 run = start.next_run - continues;; continues = false) {
      const u64 own = least(run + lane_index(), segments.runs()), begin = segments.start(own);
      if (!continues) {
        const u64 slot = segments.slot(begin, own, kGroupBits);
        const bool is_owned = own < segments.runs() && slot >> bits_ == number_;
        if (!ballot(is_owned)) return;
        if (const u32 taken = take_short(run, begin, slot, is_owned, short_runs)) {
          run += taken;
          continue;
        }
      }
      const u64 place = continues ? start.place : shuffle(begin, 0);
      piece(run++, place, least(shuffle(begin, 1) - place, piece_items()), !continues);
    }
  }

 private:
  // Each lane brings where one of the next runs begins. Returns how many of those fit a strip.
  template <class Visit>
  DEVICE u32 take_short(u64 run, u64 begin, u64 slot, bool is_owned, Visit visit) const {
    const u64 place = shuffle(begin, 0);
    const u32 first = least<u64>(slot - shuffle(slot, 0), kWarpSize + 1), offset = begin - place;
    const bool fits = shuffle(first, lane_index() + 1) <= kWarpSize && lane_index() < kWarpSize - 1;
    const u32 taken = count_ones(ballot(is_owned && fits));
    if (taken == 0) return 0;
    u32 own = 0;
    UNROLL
    for (u32 step = kWarpSize / 2; step > 0; step /= 2) {
      if (shuffle(first, own + step) <= u32(lane_index()) && own + step < taken) own += step;
    }
    const u32 own_offset = shuffle(offset, own);
    const Slot own_slot = {lane_index() - shuffle(first, own),
                           shuffle(offset, own + 1) - own_offset};
    visit(run + own, place + (own_offset + least(own_slot.number * kItems, own_slot.length)),
          own_slot);
    return taken;
  }

  const Arguments& args_;
  const u64 warp_, line_, number_;
  u32 bits_ = kLog2<kWarpSize>;

 public:
  const Segments segments;
  const OwnLines lines;
  bool exists;
};

}  // namespace warpline
