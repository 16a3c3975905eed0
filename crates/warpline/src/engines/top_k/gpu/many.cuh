// For more keys than a block can sort, or sorts fast. A team copies those up to the last wanted
// one, in the order of their indices. After a stable sort of the copies, a second kernel writes the
// results.
#include "engines/top_k/gpu/arguments.cuh"
#include "engines/top_k/gpu/radix_select.cuh"

namespace warpline {

template <class Blocks>
DEVICE void copy_up_to(Blocks& team, const Source<Keys>& source, Entry last, u64* counts, u64 room,
                       Key* to_keys, Index* to_indices) {
  const auto nothing = [] { return 0; };
  const auto count = [&](u32 part) {
    u64 own = 0;
    team.part_of(source, part).for_each([&](Entry entry) { own += entry <= last; });
    const u64 total = block_sums(own).total;
    if (thread_index() == 0) counts[part] = total;
  };
  if (team.parts() > 1) team.pass(count, nothing);

  const auto copy = [&](u32 part) {
    u64 own = 0;
    for_each_in_block(part, [&](u32 earlier) { own += counts[earlier]; });
    u64 copied = block_sums(own).total;
    // All threads append what `for_own` visits, in their order.
    const auto append = [&](auto for_own) {
      own = 0;
      for_own([&](int, Entry entry) { own += entry <= last; });
      const Sums sums = block_sums(own);
      u64 at = copied + sums.before;
      for_own([&](int, Entry entry) {
        if (entry <= last && at < room)
          to_keys[at] = source.level[entry.index], to_indices[at++] = entry.index;
      });
      copied += sums.total;
    };
    const auto append_end = [&](Index begin, Index end) {
      const Index at = begin + thread_index();
      append([&](auto visit) {
        if (at < end) visit(0, {at, source.level.code(at)});
      });
    };
    const Source<Keys> from = team.part_of(source, part);
    append_end(from.span.begin, from.inner().begin);
    for (Index first = 0; first < from.units(); first += kDepth * kThreads)
      append([&](auto visit) { from.for_units(first + thread_index() * kDepth, 1, visit); });
    append_end(from.inner().end, from.span.end);
  };
  team.pass(copy, nothing);
}

KERNEL(kThreads, 1024 / kThreads) copy_wanted(const Arguments args, const Leaves leaves) {
  const Rows rows = {args.rows};
  const Keys keys = {args.rows.keys, leaves};
  const u64 k = args.end_rank;
  for_each_row<config::kIsShared>(rows, args.teams, [&](auto& team, u64 row, u64* counts) {
    const Span span = rows[row];
    Key* const to_keys = args.copied_keys + row * k;
    Index* const to_indices = args.copied_indices + row * k;
    const Entry last = span.length() > k ? select_rank(team, keys, span, k - 1) : Entry::last();
    copy_up_to(team, {keys, span}, last, counts, k, to_keys, to_indices);
    // The sort leaves this padding at the end.
    for (u64 at = span.length() + thread_index(); at < k && team.is_leader(); at += kThreads)
      to_keys[at] = Order::last(), to_indices[at] = 0;
  });
}

KERNEL(kThreads, 1) write_sorted(const Arguments args, const Leaves leaves) {
  const Rows rows = {args.rows};
  for_each_in_grid(rows.size() * args.end_rank, [&](u64 at) {
    const u64 row = at / args.end_rank, rank = at - row * args.end_rank;
    const Span span = rows[row];
    if (rank >= span.length()) return;
    // Slots stay unwritten if another stream changes the keys meanwhile.
    const Index index = least<Index>(args.copied_indices[at], span.end - 1);
    args.write(leaves, row, span, rank, args.copied_keys[at], index);
  });
}

}  // namespace warpline
