// Keys with their positions. No two entries are equal, so the least are the first of a stable sort,
// in whatever order they are found.
#pragma once
#include "thread/order.cuh"

namespace warpline {

using config::Index, config::kMask, config::kRotation;

// An encoded key, in a register.
using Code = If<sizeof(Key) <= 4, u32, u64>;
constexpr Code kLastCode = Order::kAll;

// As `Ranking::encode`.
DEVICE Code encode(Key bits) { return Key(Order::encode(bits) + kRotation) & Key(kMask); }
DEVICE Key decode(Code code) { return Order::decode(Key(code - kRotation)); }

struct alignas(8) Entry {
  Index index;
  Code code;

  static DEVICE Entry last() { return {~Index(0), kLastCode}; }

  DEVICE bool operator<(Entry other) const {
    if (sizeof(Entry) == 8)
      return (u64(code) << 32 | index) < (u64(other.code) << 32 | other.index);
    return code < other.code || (code == other.code && index < other.index);
  }
  DEVICE bool operator<=(Entry other) const { return !(other < *this); }
};

struct EntryLess {
  DEVICE bool operator()(Entry a, Entry b) const { return a < b; }
};

}  // namespace warpline
