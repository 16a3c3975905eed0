// How a kernel tells the host of a fault in its data. `faults.rs` reads the log.
#pragma once
#include "arch.cuh"

enum FaultKind : u64 {
  kBadRange,

  kOutputTooSmall,
  kBadOffset,
  kBadIndex,
  kCountPastEnd,
  kEmptyTotal
};

// It is in the host's memory.
struct FaultLog {
  static constexpr int kEntries = 256;

  volatile u64 written, read, lost, lost_and_read;
  volatile u64 entries[kEntries][6];

  // Marks up to three buffers. Only one thread of a launch may call it.
  DEVICE void report(const u64 (&buffers)[3], FaultKind kind, u64 x, u64 y) {
    const u64 count = written, unread = count - read;
    volatile u64* const entry = entries[count % kEntries];
    if (unread == kEntries) {
      lost = lost + 1;
      return;
    }
    entry[0] = buffers[0], entry[1] = buffers[1], entry[2] = buffers[2];
    entry[3] = kind, entry[4] = x, entry[5] = y;
    fence_for_host();  // Pairs with the host's load of `written`.
    written = count + 1;
  }
};

// Where a call's faults go. Mirrors `Reporter` in `faults.rs`.
struct Reporter {
  FaultLog* log;
  u64 buffers[3];

  DEVICE void operator()(FaultKind kind, u64 x, u64 y = 0) const {
    log->report(buffers, kind, x, y);
  }
};

// Finds the lowest bad place among a launch's threads. It is zero between launches.
class FirstBad {
 public:
  DEVICE void note(u64 place) { raise_global(&inverted_, ~place); }

  // Every thread ends with this. If a place was noted, one of them calls `found` with it.
  template <class Found>
  DEVICE void close(Found found) {
    sync_block();
    if (thread_index() > 0) return;
    // A fence empties the processor's L1, so only a launch with a fault has any.
    const bool has_notes = load_relaxed(&inverted_) != 0;
    if (has_notes) fence_for_device();  // Releases them to the second fence of the last block.
    const u64 own = u64(has_notes) << 32 | 1, all = fetch_add_global(&blocks_, own) + own;
    if (u32(all) < block_count()) return;
    store_relaxed(&blocks_, 0ull);
    if (all >> 32 == 0) return;
    fence_for_device();
    found(~load_relaxed(&inverted_));
    store_relaxed(&inverted_, 0ull);
  }

 private:
  u64 inverted_;
  u64 blocks_;  // those that are done, and above them those that saw notes
};
