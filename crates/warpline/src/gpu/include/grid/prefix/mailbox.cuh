// How the blocks of one launch pass values to each other, a wave at a time.
//
// A value's tag names the launch and the wave, so no launch has to clear anything. The epoch that
// tags count from lives on the device, so a launch's arguments can be replayed.
#pragma once
#include "config.cuh"
#include "grid/prefix/tagged.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::MailboxMemory;
constexpr int kBankWords = sizeof(MailboxMemory::banks) / 2 / sizeof(u64);

// One warp's view of the tags and the words that are this launch's. It either reads the epoch, or
// gets it with a ticket: they are counted in the same word.
class Epoch {
 public:
  DEVICE explicit Epoch(MailboxMemory* memory) : memory_(memory) {}

  // Each pairs with `close` in the launch before; the stream orders the two.
  DEVICE void read() { epoch_ = shuffle(lane_index() == 0 ? load_relaxed(&memory_->epoch) : 0, 0); }
  DEVICE u64 request_ticket() const {
    return lane_index() == 0 ? atomic_fetch_add(&memory_->epoch, kTicket) : 0;
  }
  DEVICE u32 take_ticket(u64 requested) {
    const u64 word = shuffle(requested, 0);
    epoch_ = word % kTicket;
    return word / kTicket;
  }

  DEVICE u32 tag(u32 wave) const { return u32(epoch_) + 1 + wave; }
  DEVICE u64* words() const { return memory_->banks[bank()]; }

  // Retires the launch's tags. One block calls this, once no other will look at the epoch again.
  DEVICE void close(u32 waves) const {
    u64 next = epoch_ + waves;
    if (u32(next) >= 1u << 31) {
      const int idle = 1 - bank();
      UNROLL_IF(false)
      for (int w = lane_index(); w < kBankWords; w += kWarpSize) {
        memory_->banks[idle][w] = 0;
      }
      next = u64(idle) << 32;
    }
    if (lane_index() == 0) store_relaxed(&memory_->epoch, next);
  }

 private:
  static constexpr u64 kTicket = 1ull << 33;

  DEVICE int bank() const { return epoch_ >> 32; }

  MailboxMemory* memory_;
  u64 epoch_ = 0;
};

// One warp's access to the mailbox. A block may send wave `r + kDepth` only once every block has
// received wave `r`.
template <class T, int kBlocks, int kDepth>
class Mailbox {
 public:
  // A wave's values are received in block order by the first `kLanes` lanes, `kPerLane` each.
  static constexpr int kLanes = kBlocks < kWarpSize ? kBlocks : kWarpSize;
  static constexpr int kPerLane = kBlocks / kLanes;

  DEVICE explicit Mailbox(MailboxMemory* memory) : epoch_(memory) { epoch_.read(); }

  // Called by one lane. Pairs with `receive`.
  DEVICE void send(u32 wave, T value) const {
    const u32 block = block_index();
    send_tagged<kBlocks>(slots(wave) + block % kPerLane * kLanes + block / kPerLane,
                         epoch_.tag(wave), value);
  }

  // Starts the loads of the next `receive`, whose trip to memory is then over by its turn.
  DEVICE void peek(u32 wave) {
    UNROLL
    for (int k = 0; k < kPerLane * kPeeks; k++) peeked_[k].load(slot(wave, k));
  }

  // Waits for the values of the first `senders` blocks. Pairs with `send`.
  DEVICE void receive(u32 wave, int senders, T (&values)[kPerLane]) const {
    const auto has_all = [&](auto has_arrived) {
      bool complete = true;
      UNROLL_IF(kIsNarrow<T>)
      for (int k = 0; k < kPerLane; k++)
        complete &= has_arrived(k) | (lane_index() * kPerLane + k >= senders);
      return warp_all(complete);
    };
    const u32 tag = epoch_.tag(wave);
    if (kPeeks && has_all([&](int k) { return peeked_[k].take(tag, values[k]); })) return;
    while (!has_all([&](int k) { return poll_tagged<kBlocks>(slot(wave, k), tag, values[k]); }))
      continue;
  }

  // One block calls this, after it has heard from all the others and so knows that they have read
  // the epoch.
  DEVICE void close(u32 waves) const { epoch_.close(waves); }

 private:
  static constexpr int kWords = Words<T>::kCount;
  // With a lag of one wave it would be too early, and wide values would take too many registers.
  static constexpr bool kPeeks = kDepth > 2 && kWords* kPerLane <= 16;
  static_assert(kDepth * kWords * kBlocks <= kBankWords);

  // Laid out word by word, so that a warp's reads coalesce: every block polls these same lines.
  DEVICE u64* slots(u32 wave) const { return epoch_.words() + wave % kDepth * (kWords * kBlocks); }

  DEVICE const u64* slot(u32 wave, int k) const {
    return slots(wave) + k * kLanes + lane_index() % kLanes;
  }

  Epoch epoch_;
  // No tag is zero.
  Tagged<kBlocks, T> peeked_[kPerLane] = {};
};

}  // namespace warpline
