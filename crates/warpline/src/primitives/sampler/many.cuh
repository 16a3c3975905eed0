// A team draws from any row, with no sort: `top_k` is a selection by rank, and `top_p` one by
// weight.
#include "engines/top_k/gpu/radix_select.cuh"
#include "primitives/sampler/row.cuh"

namespace warpline {

// A warp's part of a row, in the draw.
constexpr int kStripUnits = kDepth * kWarpSize, kStripItems = kStripUnits * kUnitItems;

template <class Blocks>
DEVICE Code least_code(Blocks& team, const Source<Keys>& source) {
  Tally& tally = Shared::of_block().tally;
  const auto find = [&](u32 part) {
    tally.clear();
    sync_block();
    Code own = kLastCode;
    team.part_of(source, part).for_each([&](Entry entry) { own = least(own, entry.code); });
    own = warp_least(own);
    if (lane_index() == 0) atomic_max(&tally.inverted_least, ~own);
    team.hand_in(tally);
  };
  return team.pass(find, [&] {
    team.take_out(tally);
    const Code code = ~tally.inverted_least;
    sync_block();
    return code;
  });
}

// Sums each strip's weights, and then looks for the draw among the strips and within one.
template <class Blocks, class Weigh>
DEVICE Index draw(Blocks& team, const Source<Keys>& source, const Row& row, Weigh weigh,
                  u64* sums) {
  const Span inner = source.inner();
  const u32 whole = (source.units() + kStripUnits - 1) / kStripUnits;
  // The first strip and the last are the row's ends.
  const auto strip_at = [&](u32 strip) {
    if (strip == 0) return Span{row.span.begin, inner.begin};
    const Index begin = least(inner.begin + (strip - 1) * kStripItems, inner.end);
    return Span{begin, strip > whole ? row.span.end : least(begin + kStripItems, inner.end)};
  };
  const auto weight_at = [&](Index at) { return weigh({at, source.level.code(at)}); };
  const auto add_up = [&](u32 part) {
    UNROLL_IF(false)
    for (u32 strip = part * kWarps + warp_index(); strip < whole + 2;
         strip += team.parts() * kWarps) {
      u64 sum = 0;
      if (strip - 1 < whole) {
        source.for_units((strip - 1) * kStripUnits + lane_index(), kWarpSize,
                         [&](int, Entry entry) { sum += weigh(entry); });
      } else if (const Span end = strip_at(strip); lane_index() < end.length()) {
        sum = weight_at(end.begin + lane_index());
      }
      sum = warp_inclusive_sum(sum);
      if (lane_index() == kWarpSize - 1) sums[strip] = sum;
    }
  };
  return team.pass(add_up, [&] {
    const Crossing strip = first_past(whole + 2, [&](u32 at) { return sums[at]; }, row.drawn());
    const Span span = strip_at(strip.at);
    const auto weight = [&](u32 at) { return weight_at(span.begin + at); };
    const u64 target = row.drawn()(strip.total) - strip.before;
    return Index(span.begin + first_past(span.length(), weight, [=](u64) { return target; }).at);
  });
}

KERNEL(kThreads, 1024 / kThreads)
draw_from_many(const Arguments args, const Reporter report, const Leaves leaves) {
  const Keys keys = {args.rows.keys, leaves};
  u64 fault = kNoBadIndex;
  for_each_row<config::kIsShared>({args.rows}, args.teams, [&](auto& team, u64 number, u64* sums) {
    Row row(args, number);
    if (row.kept <= args.most_few) return;
    const Source<Keys> source = {keys, row.span};
    if (!row.starts_with(least_code(team, source))) {
      fault = least(fault, row.fault());
      return;
    }
    Entry last = Entry::last();
    if (row.kept < row.span.length()) last = select_rank(team, keys, row.span, row.kept - 1);
    if (row.has_top_p()) {
      const auto weigh = [&](Entry entry) { return entry <= last ? row.weight(entry.code) : 0; };
      last = select(team, keys, row.span, weigh, row.nucleus());
    }
    const auto weigh = [&](Entry entry) {
      return entry <= last ? row.weight_after_min_p(entry.code) : 0;
    };
    const Index index = draw(team, source, row, weigh, sums);
    if (team.is_leader()) row.write(index - row.span.begin);
  });
  end_with(args, report, fault, true);
}

}  // namespace warpline
