// The elementwise kernel.
//
// Rows are cut into units of `kItems` items, where the addresses of operand `kLead` are aligned. So
// a row's first and last units may be partial. Units are numbered row after row and dealt out to
// the threads, which makes one mapping fit rows of any length. A thread has `kDepth` in flight.
// With `kIsWhole`, there is one row of whole units, and a thread for each.
#include "io/fetch.cuh"
#include "io/length.cuh"

namespace warpline {

// `apply` takes an item of each operand, and then a reference to each one's new value.
using config::Arguments, config::Role, config::Strided, config::apply;
using config::kAccesses, config::kBlocksPerSm, config::kDepth, config::kHasRows, config::kHostBytes,
    config::kHostOffsets, config::kIsWhole, config::kItems, config::kLead, config::kLeadBytes,
    config::kOnHost, config::kRoles, config::kThreads, config::kTurns;

struct HostValues {
  u8 bytes[kHostBytes];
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
    if (kIsWhole) return {0, i64(unit_ * kItems), {0, kItems}};
    const Strided& lead = args.operands[kLead];
    const u32 skew = kItems > 1 ? (u64(lead.first) + row_ * lead.stride) & args.skew_mask : 0;
    const i64 index = unit_ * kItems - skew / kLeadBytes;
    const i64 left = !kHasRows || row_ < args.rows ? args.length.most - index : 0;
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

template <class T, int kAt>
struct InMemory {
  static constexpr Access kAccess = kAccesses[kAt];
  static constexpr bool kReads = kRoles[kAt] != Role::Output;
  static constexpr bool kWrites = kRoles[kAt] == Role::Output || kRoles[kAt] == Role::Both;

  Fetch<T, kItems, kAccess> fetches[kDepth];
  T items[kItems];

  DEVICE void start(const Arguments& args, int d, Unit unit) {
    if constexpr (kReads) fetches[d] = {args.operands[kAt], unit.row, unit.index, unit.live};
  }

  DEVICE void finish(const HostValues&, int d) {
    if constexpr (kReads) fetches[d].finish(items);
  }

  DEVICE void store(const Arguments& args, Unit unit) const {
    if constexpr (kWrites) {
      const Strided& to = args.operands[kAt];
      const u64 address = address_of<T, kAccess>(to, unit.row, unit.index);
      store_unit<kAccess>(address, step_of<T, kAccess>(to), unit.live, items);
    }
  }
};

template <class T>
struct Unused {
  T items[kItems];

  DEVICE void start(const Arguments&, int, Unit) {}
  DEVICE void finish(const HostValues&, int) {}
  DEVICE void store(const Arguments&, Unit) const {}
};

template <class T, int kOffset>
struct HostValue : Unused<T> {
  DEVICE void finish(const HostValues& values, int) {
    UNROLL
    for (T& item : this->items) copy_bytes(&item, values.bytes + kOffset, sizeof item);
  }
};

template <int kAt>
struct Place : Unused<u64> {
  u64 firsts[kDepth], step;

  DEVICE void start(const Arguments& args, int d, Unit unit) {
    const Strided& places = args.operands[kAt];
    firsts[d] = address_of<u64, Access::Itemwise>(places, unit.row, unit.index), step = places.inc;
  }
  DEVICE void finish(const HostValues&, int d) {
    UNROLL
    for (int k = 0; k < kItems; k++) items[k] = firsts[d] + k * step;
  }
};

template <class T, int kAt>
using Operand = If<kRoles[kAt] == Role::Unused, Unused<T>,
                   If<kRoles[kAt] == Role::Place, Place<kAt>,
                      If<kOnHost[kAt], HostValue<T, kHostOffsets[kAt]>, InMemory<T, kAt>>>>;

template <class... Operands>
DEVICE void update(const Arguments& args, const HostValues& host_values, Cursor cursor,
                   Operands... operands) {
  Unit units[kDepth];
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    units[d] = cursor.next(args);
    (operands.start(args, d, units[d]), ...);
  }
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    (operands.finish(host_values, d), ...);
    UNROLL
    for (int k = 0; k < kItems; k++) apply(operands.items[k]..., operands.items[k]...);
    (operands.store(args, units[d]), ...);
  }
}

template <class... Operands>
DEVICE void update_all(const Arguments& args, const HostValues& host_values, Cursor cursor,
                       TypeList<Operands...>) {
  update(args, host_values, cursor, Operands{}...);
}

KERNEL(kThreads, kBlocksPerSm) elementwise(Arguments args, const HostValues host_values) {
  if (kIsWhole && wide_block_index() * kThreads + thread_index() >= args.length.most / kItems)
    return;
  if (!kIsWhole) args.length.most = resolve(args.length);
  UNROLL_IF(false)
  for (int turn = 0; turn < kTurns; turn++) {
    const u64 first = (wide_block_index() * kTurns + turn) * kThreads * kDepth;
    if (kTurns > 1 && first * kItems > args.length.most + args.skew_mask) return;
    update_all(args, host_values, Cursor(args, first + thread_index()),
               config::Operands<Operand>{});
  }
}

}  // namespace warpline
