// The elementwise kernel.
//
// Rows are cut into units of `kItems` items, where the addresses of operand `kLead` are aligned. So
// a row's first and last units may be partial. Units are numbered row after row and dealt out to
// the threads, which makes one mapping fit rows of any length. A thread has `kDepth` in flight.
//
// `gpu.rs` defines, ahead of this file:
//   apply      takes an item of each operand, and then a reference to each one's new value
//   OPERANDS   an `Operand` or a `HostValue` for each
//   kMostOperands, kHostBytes, kLead, kItems, kDepth, kThreads, kBlocksPerProcessor, kHasRows
#include "fetch.cuh"

// Mirrors `Arguments` in `gpu.rs`.
struct Arguments {
  Strided operands[kMostOperands];
  u8 host_values[kMostOperands][kHostBytes];
  u64 rows, length, row_units, skew_mask;
  u32 step_rows, step_units;  // `kThreads` units
};

struct Unit {
  u64 row;
  i64 index;  // of its first item, which may lie before the row
  Live live;
};

// Goes through a thread's units.
class Cursor {
 public:
  DEVICE Cursor(const Arguments& args, u64 unit)
      : row_(kHasRows ? unit / args.row_units : 0), unit_(unit - row_ * args.row_units) {}

  DEVICE Unit next(const Arguments& args) {
    const Strided& lead = args.operands[kLead];
    const u32 skew = kItems > 1 ? (lead.first + row_ * lead.stride) & args.skew_mask : 0;
    const i64 index = unit_ * kItems - skew * kItems / 16;
    const i64 left = !kHasRows || row_ < args.rows ? args.length - index : 0;
    const int begin = kItems > 1 && index < 0 ? -index : 0,
              end = greatest<i64>(least<i64>(left, kItems), 0);
    const Unit unit = {row_, index, {begin, end}};

    unit_ += kHasRows ? args.step_units : kThreads;
    if constexpr (kHasRows) {
      const bool wraps = unit_ >= args.row_units;
      row_ += args.step_rows + wraps;
      if (wraps) unit_ -= args.row_units;
    }
    return unit;
  }

 private:
  u64 row_, unit_;
};

template <class T, int kAt, Access kAccess, bool kReads, bool kWrites>
struct Operand {
  Fetch<T, kItems, kAccess> fetches[kDepth];
  T items[kItems];

  DEVICE void start(const Arguments& args, int d, Unit unit) {
    if constexpr (kReads) fetches[d] = {args.operands[kAt], unit.row, unit.index, unit.live};
  }

  DEVICE void finish(const Arguments&, int d) {
    if constexpr (kReads) fetches[d].finish(items);
  }

  DEVICE void store(const Arguments& args, Unit unit) const {
    if constexpr (kWrites) {
      const Strided& to = args.operands[kAt];
      const u64 address = to.at<T, kAccess>(unit.row, unit.index);
      if constexpr (kAccess == Access::Aligned) {
        if (unit.live.begin == 0 && unit.live.end == kItems) return store_vectors(address);
      }
      const i64 inc = to.step<T, kAccess>();
      UNROLL
      for (int k = 0; k < kItems; k++) {
        if (unit.live.has(k)) store_global(reinterpret_cast<T*>(address + k * inc), items[k]);
      }
    }
  }

  DEVICE void store_vectors(u64 address) const {
    Vector vectors[sizeof items / 16];
    copy_bytes(vectors, items, sizeof items);
    UNROLL
    for (u32 v = 0; v < sizeof items / 16; v++) {
      store_global(reinterpret_cast<Vector*>(address) + v, vectors[v]);
    }
  }
};

template <class T, int kAt>
struct HostValue {
  T items[kItems];

  DEVICE void start(const Arguments&, int, Unit) {}
  DEVICE void finish(const Arguments& args, int) {
    UNROLL
    for (T& item : items) copy_bytes(&item, args.host_values[kAt], sizeof item);
  }
  DEVICE void store(const Arguments&, Unit) const {}
};

template <class... Operands>
DEVICE void update(const Arguments& args, Cursor cursor, Operands... operands) {
  Unit units[kDepth];
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    units[d] = cursor.next(args);
    (operands.start(args, d, units[d]), ...);
  }
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    (operands.finish(args, d), ...);
    UNROLL
    for (int k = 0; k < kItems; k++) apply(operands.items[k]..., operands.items[k]...);
    (operands.store(args, units[d]), ...);
  }
}

KERNEL(kThreads, kBlocksPerProcessor) elementwise(Arguments args) {
  update(args, Cursor(args, wide_block_index() * kThreads * kDepth + thread_index()), OPERANDS);
}
