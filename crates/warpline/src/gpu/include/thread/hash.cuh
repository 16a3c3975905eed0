// Hashes integers.
#pragma once
#include "arch.cuh"

namespace warpline {

// SplitMix64's finaliser, in which every bit reaches every other.
DEVICE u64 mix(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Fibonacci hashing, onto the numbers below `count`. It keeps neighbouring keys far apart.
DEVICE u32 hash_below(u32 count, u32 key) { return u64(key * 0x9e3779b1) * count >> 32; }

}  // namespace warpline
