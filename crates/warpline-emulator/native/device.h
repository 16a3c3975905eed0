// What a running kernel can ask of the emulator. Kernels are libraries of their own, so they get
// these as a table.
#pragma once

struct Position {
  unsigned thread, block, threads, blocks;
};

struct Services {
  const Position* (*position)();
  void* (*shared_memory)();
  void (*sync_block)();
  // Waits for the whole warp, and returns the word that each of its lanes brought.
  const unsigned* (*meet_warp)(unsigned word);
  unsigned long long (*load_relaxed)(const unsigned long long* from);
  void (*store_relaxed)(unsigned long long* to, unsigned long long word);
  void (*bulk_load)(void* to, const void* from, int bytes, unsigned long long* landed);
  void (*bulk_wait)(unsigned long long* landed, unsigned use);
};
