// What a running kernel can ask of the emulator. Kernels are libraries of their own, so they get
// these as a table.
#pragma once

struct Extent {
  unsigned x, y, z;

  unsigned count() const { return x * y * z; }
  Extent position_of(unsigned index) const { return {index % x, index / x % y, index / x / y}; }
};

struct Position {
  Extent thread, block, threads, blocks;
};

struct Services {
  const Position* (*position)();
  void* (*shared_memory)();
  void* (*static_shared)(const void* identity, unsigned bytes);
  // Each look at either clock takes a little of the simulated time.
  long long (*nanoseconds)();
  long long (*cycles)();
  void (*trap)();
  // May let other threads run first.
  void (*give_way)();
  // Waits for the whole block, and returns how many of its threads voted yes.
  unsigned (*sync_block)(bool vote);
  // Waits for the whole warp, and returns the word that each of its lanes brought.
  const unsigned* (*meet_warp)(unsigned word);
  // These come just before a load and a store through which blocks signal to each other.
  void (*poll)(const void* from);
  void (*post)();
  void (*bulk_load)(void* to, const void* from, int bytes, unsigned long long* landed);
  void (*bulk_wait)(unsigned long long* landed, unsigned use);
  // Copies of 16 bytes, which land only when their group is waited for.
  void (*copy_async)(void* to, const void* from);
  void (*commit_copies)();
  void (*await_copies)(unsigned pending_groups);
};
