// Chooses the passes over long segments from what `count.cuh` and `prefix.cuh` have found.
//
// The host launches all that there can be, and those beyond the schedule do nothing.
#pragma once
#include "engines/radix/gpu/arguments.cuh"

namespace warpline {

using config::kFewestDropped, config::kMostDropped, config::kPasses;

struct Step {
  Source from;
  Arrays to;
  Digit digit;
  // That whose histogram it has.
  u32 pass;
  bool is_last;
};

// How many keys of a row are sampled, as `shape.rs` has it, and how many pairs of them share a
// prefix if a key shares it with four on average, itself included.
DEVICE u32 sample_size(u64 length) { return 8u << (64 - leading_zeros(length | 1)) / 2; }
DEVICE u32 most_pairs(u64 length) {
  return 2 * u64(sample_size(length)) * sample_size(length) / (length | 1);
}

// How many of the lowest digits the sample allows to drop. Those are not even counted.
DEVICE u32 droppable_digits(const Arguments& args) {
  if (!args.tables) return 0;
  const u32 most = most_pairs(resolve(args.length));
  u32 digits = 0;
  UNROLL
  for (int dropped = kFewestDropped; dropped <= kMostDropped; dropped++)
    digits = args.plan->pairs[dropped] <= most ? dropped : digits;
  return digits;
}

class Schedule {
 public:
  DEVICE explicit Schedule(const Arguments& args) : args_(args) {
    u32 varying = 0;
    UNROLL
    for (int pass = 0; pass < kPasses; pass++) varying |= args.plan->varies[pass] << pass;
    digits_ = args.plan->descends ? varying : 0;
    const u32 droppable = droppable_digits(args), kept = digits_ >> droppable << droppable;
    if (kept && kept != digits_) digits_ = kept, dropped_ = droppable;
    steps_ = steps_for(count_ones(digits_) + (dropped_ > 0));
  }

  // The lowest digits, which no pass sorts. If there are any, `rank_in_runs` is the last step.
  DEVICE u32 dropped() const { return dropped_; }
  DEVICE u32 sweeps() const { return steps_ - (dropped_ > 0); }

  DEVICE Step operator[](u32 step) const {
    const u32 left = steps_ - 1 - step, copies = sweeps() - count_ones(digits_);
    u32 digits = digits_;
    for (u32 earlier = copies; earlier < step; earlier++) digits &= digits - 1;
    const u32 pass = step < copies ? 0 : trailing_zeros(digits);
    return {{choose(step == 0, args_.from, target(left + 1))},
            target(left),
            choose(step < copies, Digit{}, args_.digit(pass)),
            pass,
            left == 0};
  }

 private:
  // A pass by no digit is a copy, which may be in place. Others go to and fro, so only an even
  // number ends where it began.
  DEVICE u32 steps_for(u32 needed) const {
    return needed ? needed + (needed & args_.is_in_place) : 1;
  }

  DEVICE Arrays target(u32 left) const {
    return choose(left == 0, args_.to, choose(left % 2, args_.spare, args_.middle));
  }

  const Arguments& args_;
  // A bit for each that is sorted.
  u32 digits_;
  u32 steps_, dropped_ = 0;
};

}  // namespace warpline
