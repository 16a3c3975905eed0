// A block's counters, in shared memory. Both kinds hand what they hold to `drain`'s callback.
#pragma once
#include "primitives/histogram/gpu/channels.cuh"
#include "thread/hash.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::Arguments, config::kChannels, config::kRaw;

// A counter for every value, in several copies. Neighbouring lanes use neighbouring copies, so with
// 32 of them no two lanes meet in a bank.
class Table {
 public:
  DEVICE Table(u32* words, const Arguments& arguments) : words_(words), arguments_(arguments) {
    for_each_channel([&](auto channel) {
      own_[channel] = SharedAddress(start(channel) + (thread_index() & (arguments.copies - 1)));
    });
  }

  DEVICE void clear(u32 words) const {
    for_each_in_block(words / 4, [&](u32 at) { reinterpret_cast<Vector*>(words_)[at] = {}; });
  }

  template <class Spill>
  DEVICE void count(int channel, u32 value, Spill) const {
    own_[channel].increment(slot(value) * (4 * arguments_.copies));
  }

  template <class Add>
  DEVICE void drain(Add add) const {
    const u32 copies = arguments_.copies;
    for_each_channel([&](auto channel) {
      const u32 values = kRaw ? 256 : arguments_.channels[channel].map.top + 1;
      // Each channel starts at another thread, so that short ones are drained side by side.
      const u32 threads = block_threads(),
                first = (thread_index() + channel * threads / 4) & (threads - 1);
      UNROLL_IF(false)
      for (u32 value = first; value < values; value += threads) {
        const u32* const counters = start(channel) + slot(value) * copies;
        u32 sum = 0;
        UNROLL_IF(false)
        for (u32 k = 0; k < copies; k++) sum += counters[(k + first) & (copies - 1)];
        if (sum) add(channel, value, sum);
      }
    });
  }

 private:
  // The gaps spread bins that are a power of two apart over the banks. `mod.rs` leaves room.
  static DEVICE u32 slot(u32 value) { return kRaw ? value : value + value / 32; }
  DEVICE u32* start(int channel) const { return words_ + arguments_.channels[channel].counters_at; }

  u32* words_;
  const Arguments& arguments_;
  // This thread's copy of each channel's first counter.
  SharedAddress own_[kChannels];
};

// Counters for the bins that come up first, which are likely the hot ones. Other bins spill.
class Cache {
 public:
  DEVICE Cache(u32* words, const Arguments&) : owners_(words) {}

  DEVICE void clear(u32 words) {
    slots_ = words / 2, counters_ = owners_ + slots_;
    for_each_in_block(slots_, [&](u32 at) { owners_[at] = kFree, counters_[at] = 0; });
  }

  template <class Spill>
  DEVICE void count(int channel, u32 bin, Spill spill) const {
    const u32 name = bin * 4 + channel, slot = hash_below(slots_, name);
    // Relaxed: a slot's owner changes once, from free, and only barriers publish its counter.
    u32 owner = load_shared_relaxed(owners_ + slot);
    if (owner == kFree) owner = atomic_cas(owners_ + slot, kFree, name);
    if (owner == name || owner == kFree) {
      SharedAddress(counters_).increment(4 * slot);
    } else {
      spill();
    }
  }

  template <class Add>
  DEVICE void drain(Add add) const {
    for_each_in_block(slots_, [&](u32 at) {
      const u32 name = owners_[at];
      for_each_channel([&](auto channel) {
        if (name != kFree && name % 4 == channel) add(channel, name / 4, counters_[at]);
      });
    });
  }

 private:
  static constexpr u32 kFree = ~0u;

  u32 slots_;
  u32 *owners_, *counters_;
};

}  // namespace warpline
