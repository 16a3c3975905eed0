// The runs of a line, and their division among workers whatever their lengths.
//
// A run has a slot for each whole group of its items, and then one for the rest, which may be none.
// So slots count both items and runs, as a merge path does, and a run's first is found without a
// scan. A run is cut into pieces of as many slots as a window has, and a window owns the pieces
// that start in it. At most the first of those is not its run's first, and at most the last is
// whole.
#pragma once
#include "io/integers.cuh"
#include "io/length.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::SegmentTable, config::SlotWindow;

class Segments {
 public:
  DEVICE explicit Segments(const SegmentTable& table)
      : table_(table), count_(resolve(table.count)), length_(resolve(table.length)) {
    const bool is_bad = table.is_bad && *table.is_bad;
    runs_ = is_bad ? 0 : least(count_ + table.opens + table.closes - 1, table.most_runs);
    first_ = start(0);
  }

  DEVICE u64 runs() const { return runs_; }
  DEVICE u64 length() const { return length_; }
  DEVICE bool skips_empty() const { return table_.skips_empty; }
  DEVICE bool are_rows() const { return table_.offsets.item_bytes == 0; }

  // Where a run starts, or the last ends.
  DEVICE u64 start(u64 run) const {
    const u64 at = (table_.reverse ? runs_ - run : run) - table_.opens;
    const u64 place = are_rows()    ? least(at * table_.row_length, length_)
                      : at < count_ ? Integers{table_.offsets}[at]
                      : at == ~0ull ? 0
                                    : length_;
    return table_.reverse ? length_ - place : place;
  }

  // The run that has a place, which must lie in one.
  DEVICE u64 run_at(u64 place) const {
    return first_run_that<false>([&](u64 run) { return start(run) > place; }) - 1;
  }

  // That of the group at a place of a run. Groups have `2^group_bits` items.
  DEVICE u64 slot(u64 place, u64 run, u32 group_bits) const {
    return ((place - first_) >> group_bits) + run;
  }

  // A window has `2^window_bits` slots.
  DEVICE u64 windows(u32 group_bits, u32 window_bits) const {
    return (slot(start(runs_), runs_, group_bits) + (1ull << window_bits) - 1) >> window_bits;
  }

  // The whole warp may ask for the same one, and then takes fewer steps.
  template <bool kByWarp = false>
  DEVICE SlotWindow window(u64 number, u32 group_bits, u32 window_bits) const {
    const u64 first_slot = number << window_bits;
    const u64 low = first_run_that<kByWarp>(
        [&](u64 run) { return slot(start(run), run, group_bits) >= first_slot; });
    const u64 next = start(low);
    if (low == 0) return {low, next, 0};
    const u64 earlier = start(low - 1);
    const u64 pieces = ((first_slot - slot(earlier, low - 1, group_bits) - 1) >> window_bits) + 1;
    const u64 place = earlier + (pieces << window_bits << group_bits);
    return {low, least(place, next), place <= next ? pieces : 0};
  }

 private:
  template <bool kByWarp, class Holds>
  DEVICE u64 first_run_that(Holds holds) const {
    u64 low = 0;
    for (u64 high = runs_; low < high;) {
      const u64 step = (high - low) / (kByWarp ? kWarpSize : 2) + 1;
      const u64 run = low + (kByWarp ? lane_index() + 1 : 1) * step - 1;
      const bool fails = run < high && !holds(run);
      low += (kByWarp ? count_ones(ballot(fails)) : fails) * step;
      high = least(high, low + step - 1);
    }
    return low;
  }

  const SegmentTable& table_;
  u64 count_, length_, runs_, first_;
};

}  // namespace warpline
