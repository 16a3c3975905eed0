// Stream compaction, on the single-pass engine: the prefixes are counts.
#include "engines/single_pass/compaction.cuh"
#include "engines/single_pass/flags.cuh"
#include "engines/single_pass/worker.cuh"
#include "io/count.cuh"
#include "io/loader.cuh"
#include "io/parameters.cuh"

namespace warpline {

using config::Arguments, config::Number, config::passes;
using config::kByBits, config::kWritesItems, config::kWritesNumbers;

constexpr bool kTests = !kKeyed && !kByBits, kWritesRuns = kWritesItems && kWritesNumbers;

// A run's length is a difference of places, which need no more bits than it has.
using Place = If<sizeof(Number) <= 4, u32, u64>;

// How many items are flagged and, for runs, where the last of them is.
struct Tally {
  u64 count;
  Place last;
};
template <>
constexpr int kDataBytes<Tally> = 8 + kWritesRuns * sizeof(Place);

struct Join {
  DEVICE Tally operator()(Tally l, Tally r) const {
    return {l.count + r.count, kWritesRuns ? (r.count ? r.last : l.last) : 0};
  }
};

class BitFlags {
 public:
  DEVICE BitFlags(const Arguments& args, const Leaves&, const WarpStrips& strips)
      : args_(args), strips_(strips) {
    preload(0);
  }

  DEVICE u32 take(u32 wave, const Vector*, Parameters) {
    u64 bits = 0;
    UNROLL
    for (int k = 0; k < kBytes; k++) bits |= u64(bytes_[k]) << 8 * k;
    preload(wave + 1);
    return bits >> first_bit(wave) % 8;
  }

 private:
  static constexpr int kBytes = (kItems + 14) / 8;

  DEVICE u64 first_bit(u32 wave) const {
    return args_.bit_offset + strips_.start(wave) + lane_index() * kItems;
  }

  DEVICE void preload(u32 wave) {
    const int own = strips_.count(wave) - lane_index() * kItems, reach = first_bit(wave) % 8 + own;
    UNROLL
    for (int k = 0; k < kBytes; k++) {
      if (own > 0 && 8 * k < reach) bytes_[k] = args_.flags.first[first_bit(wave) / 8 + k];
    }
  }

  const Arguments& args_;
  const WarpStrips strips_;
  u8 bytes_[kBytes] = {};
};

template <class Item, class Form>
class TestFlags {
 public:
  DEVICE TestFlags(const Arguments& args, const Leaves& leaves, const WarpStrips& strips)
      : neighbours_({args.flags, leaves}, strips) {}

  DEVICE u32 take(u32 wave, const Vector* stage, Parameters given) {
    Item items[kItems];
    Strip<Item, kItems>::read_blocked(stage, items);
    const u32 mask = neighbours_.mask(
        items, wave, [&](Item earlier, Item item) { return passes(earlier, item, given); });
    neighbours_.preload(wave + 1);
    return mask;
  }

 private:
  NeighbourFlags<Form> neighbours_;
};

template <class Flag>
struct ByteFlags : KeyFlags {
  DEVICE ByteFlags(const Arguments& args, const Leaves& leaves, const WarpStrips& strips)
      : KeyFlags(Shared<Tally>::of_block().stages, {args.flags, leaves}, strips) {}

  DEVICE u32 take(u32 wave, const Vector*, Parameters) {
    return KeyFlags::take(wave, [](Flag, Flag flag) { return flag != 0; });
  }
};

// The place of a strip's last flagged item, if it has any.
DEVICE Place last_flagged(Place start, u32 mask) {
  const int top = 63 - leading_zeros(ballot(mask != 0) | 1), own = 63 - leading_zeros(mask | 1);
  return start + top * kItems + shuffle(own, top);
}

DEVICE void write_selected(const Arguments& args, const Compaction& selected, const Vector* stage,
                           u64 start, Tally before) {
  constexpr int kDepth = sizeof(Input) <= 8 ? 3 : 1;
  if constexpr (kWritesItems) {
    selected.copy<kDepth>(
        before.count, args.count.capacity,
        [&](u32 rank) { return InputStrip::read_item(stage, selected[rank]); },
        [&](u64 slot, Input item) { args.items[slot] = item; });
  }
  if constexpr (kWritesRuns) {
    // A run's start ends the run before.
    selected.copy<4>(
        before.count, args.count.capacity + 1,
        [&](u32 rank) {
          return Number(selected[rank] -
                        (rank > 0 ? selected[rank - 1] : before.last - Place(start)));
        },
        [&](u64 slot, Number length) {
          if (slot > 0) args.numbers[slot - 1] = length;
        });
  } else if constexpr (kWritesNumbers) {
    selected.copy<4>(
        before.count, args.count.capacity, [&](u32 rank) { return selected[rank]; },
        [&](u64 slot, u32 at) { args.numbers[slot] = start + at; });
  }
}

DEVICE void conclude(const Arguments& args, const Reporter& report, u64 length, Tally all) {
  if (kWritesRuns && all.count - 1 < args.count.capacity)
    args.numbers[all.count - 1] = length - all.last;
  if (!args.takes_the_rest) write_count(args.count, all.count, report);
}

DEVICE void select_strips(const Arguments& args, const Leaves& leaves, const Reporter& report,
                          Parameters given, Schedule schedule) {
  constexpr bool kReadsItems = kTests || kWritesItems;
  Stages& stages = Shared<Tally>::of_block().stages;
  const WarpStrips strips = schedule.strips();
  const bool is_last = warp_index() == kWarps - 1 && lane_index() == kWarpSize - 1;
  If<kTests, TestFlags<Input, LazyInput>, If<kByBits, BitFlags, ByteFlags<Key>>> source(
      args, leaves, strips);
  auto pipeline =
      input_pipeline(stages, {args.input, leaves}, kReadsItems ? strips : strips.none());

  const auto count = [&](u32 wave, LaneFlags& flags) {
    if (kTests) pipeline.take(wave);
    const u32 mask = source.take(wave, pipeline.stage(wave), given) ^ -args.takes_the_rest;
    if (kReadsItems && !kTests) pipeline.take(wave);
    flags = LaneFlags::among(mask, strips.count(wave));
    return Tally{flags.so_far, kWritesRuns ? last_flagged(strips.start(wave), flags.mask) : 0};
  };
  const auto write = [&](u32 wave, LaneFlags flags, const Bounds<Tally>& strip, NoPrefetch) {
    write_selected(args, Compaction(stages, flags), pipeline.stage(wave), strips.start(wave),
                   strip.before.value);
    if (schedule.ends_in(wave) && is_last) conclude(args, report, schedule.length, strip.after);
  };
  for_each_strip<Tally, LaneFlags>(schedule, pipeline, count, write);
}

KERNEL(kThreads, kBlocksPerSm)
select_flagged(const Arguments args, MailboxMemory* mailbox, ParameterA a, ParameterB b,
               ParameterC c, const Reporter report, const Leaves leaves) {
  const Schedule schedule(resolve(args.length));
  if (schedule.reports_nothing()) conclude(args, report, 0, {});
  const Tally start = {args.takes_the_rest ? *args.count.count : 0};
  single_pass<Join>(mailbox, Prefix<Tally>{start, true}, schedule, [&] {
    select_strips(args, leaves, report, RowParameters{args.bindings, {a, b, c}}[0], schedule);
  });
}

}  // namespace warpline
