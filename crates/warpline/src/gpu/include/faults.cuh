// How a kernel tells the host of a fault in its data. `faults.rs` reads the log.
#pragma once
#include "arch.cuh"

enum FaultKind : u64 { kBadRange, kTargetTooSmall };

// It is in the host's memory.
struct FaultLog {
  static constexpr int kEntries = 256;

  volatile u64 written, read, lost, lost_and_read;
  volatile u64 entries[kEntries][5];

  // Marks two buffers, which may be one. Only one thread of a launch may call it.
  DEVICE void report(const u64 (&buffers)[2], FaultKind kind, u64 x, u64 y) {
    const u64 count = written, unread = count - read;
    volatile u64* const entry = entries[count % kEntries];
    if (unread == kEntries) {
      lost = lost + 1;
      return;
    }
    entry[0] = buffers[0], entry[1] = buffers[1], entry[2] = kind, entry[3] = x, entry[4] = y;
    fence_for_host();  // Pairs with the host's load of `written`.
    written = count + 1;
  }
};
