// Runs one launch to its end on the calling thread.
#pragma once
#include <cstdint>

#include "device.h"

struct Launch {
  void (*entry)(void** arguments);
  void** arguments;
  Extent grid, block;
  unsigned blocks, threads, shared_bytes, warp_size;
  unsigned resident_blocks;
  uint64_t seed;
};

// What a launch did. Mirrors `Launch` in `lib.rs`.
struct Report {
  uint32_t blocks;
  uint32_t fewest_barriers, most_barriers;
  uint32_t bulk_copies, smallest_bulk_bytes, largest_bulk_bytes;
};

// Fresh memory holds this byte.
constexpr int kPoison = 0xa5;

extern const Services kServices;

// Returns what went wrong, or null.
const char* run(const Launch& launch, Report& report);
