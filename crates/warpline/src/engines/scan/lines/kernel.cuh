// Scans lines of any step, in one pass and in the tree order.
//
// A block takes one tile: the same stretch of `kLines` lines, each cut into `kGroups` groups of
// `kItems` items, one group a thread. Within a tile and between tiles alike, node n is left as the
// total of the `n & -n` nodes that end there. So a prefix is a fold of one node for each set bit,
// and a tile waits for a chain of only logarithmic length.
//
// `kChained` says whether a line has more than one tile, and `kAlongRows` whether its items are
// neighbours in memory. A unit of `kUnitItems` lies along a row, or else across columns.
// If it `kResumes`, each line's first stretch lacks as many items as its carry says.
#include "engines/scan/node.cuh"
#include "grid/prefix/tree_look_back.cuh"
#include "io/loader.cuh"
#include "io/parameters.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::Input, config::Job, config::Key, config::Output, config::finish, config::is_flagged,
    config::widen;
using config::kAhead, config::kAlongRows, config::kBlocksPerSm, config::kChained, config::kGroups,
    config::kItems, config::kKeysAreFlags, config::kLevels, config::kLimitsRows, config::kLines,
    config::kResumes, config::kReversesUnits, config::kSharedBytes;

struct Layout : config::Arguments {
  DEVICE i64 step() const { return (job.reverse ? -1 : 1) * i64(kAlongRows ? 1 : inner); }
  DEVICE u64 index(u64 line, u64 place) const {
    const u64 first = kAlongRows ? line * length : line / inner * (length - 1) * inner + line;
    return first + (job.reverse ? length - 1 - place : place) * (kAlongRows ? 1 : inner);
  }
};

constexpr int kThreads = kLines * kGroups, kStretch = kGroups * kItems;
constexpr int kUnits = kItems / kUnitItems, kStripe = kWarpSize * kUnitItems;
// Items pass through shared memory, so that neighbouring lanes touch neighbouring units.
constexpr bool kStaged = kAlongRows ? kUnits > 1 : kUnitItems > 1;
// A warp then has a column for each lane, and reads `kUnitItems` places of them at once.
constexpr bool kStagesColumns = kStaged && !kAlongRows;
DEVICE u32 unit_place() { return u32(lane_index()) * kUnitItems / kWarpSize; }
DEVICE u32 unit_column() { return u32(lane_index()) * kUnitItems % kWarpSize; }

struct Shared {
  u64 ticket;
  Value staged[kStaged ? kThreads * (kItems + 1) : 1];
  Node groups[kThreads];
  Node found[kChained ? kLines * kLevels : 1];  // earlier tiles' nodes, by their level
};
static_assert(sizeof(Shared) <= kSharedBytes);

// The place in the block of this thread's first item, in the striped arrangement.
DEVICE u32 first_striped() {
  return (thread_index() - lane_index()) * kItems + lane_index() * kUnitItems;
}

// Where this thread's items lie.
struct Position {
  const Layout& layout;
  u64 tile, first_line;
  u32 stretch, line, group;

  DEVICE Position(const Layout& layout, u64 tile) : layout(layout), tile(tile) {
    // A line's tiles are as far apart as can be, so that each finds the one before it done.
    stretch = kChained ? tile / tiles_across() : 0;
    first_line = (tile - stretch * tiles_across()) * kLines;
    line = kAlongRows ? u32(thread_index()) / kGroups : u32(thread_index()) % kLines;
    group = kAlongRows ? u32(thread_index()) % kGroups : u32(thread_index()) / kLines;
  }

  DEVICE u64 tiles_across() const { return (layout.lines + kLines - 1) / kLines; }
  DEVICE u64 place() const { return u64(stretch) * kStretch + group * kItems; }
  DEVICE u64 index() const { return layout.index(first_line + line, place()); }
  DEVICE int count() const { return count_from(first_line + line, place(), kItems); }
  DEVICE int node_at(u32 other_group) const {
    return kAlongRows ? line * kGroups + other_group : other_group * kLines + line;
  }

  // The line in the tile of an item that this thread loads.
  DEVICE u32 line_of(int k) const {
    if (kStagesColumns) return line - lane_index() + unit_column() + k % kUnitItems;
    return kStaged ? (first_striped() + k / kUnitItems * kStripe) / kStretch : line;
  }

  // Calls `visit(k, index)` for the thread's items.
  template <class Visit>
  DEVICE void for_items(Visit visit) const {
    walk<1, kItems>(index(), count(), layout.step(), visit);
  }

  // The same for the units that it loads and stores, with the lowest index of each.
  template <class Visit>
  DEVICE void for_units(Visit visit) const {
    const auto lowest = [&](int u, u64 index) {
      visit(u, index - kReversesUnits * (kUnitItems - 1));
    };
    if constexpr (kResumes) {
      for_skewed(visit);
    } else if constexpr (kStagesColumns) {
      const u64 column = first_line + line_of(0), start = place() + unit_place();
      walk<kUnitItems, kUnits>(layout.index(column, start), count_from(column, start, kItems),
                               layout.step(), visit);
    } else if constexpr (kStaged) {
      for_stripes(lowest);
    } else {
      walk<kUnitItems, kUnits>(index(), count(), layout.step(), lowest);
    }
  }

 private:
  template <class Visit>
  DEVICE void for_skewed(Visit visit) const {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      const u32 at = kStaged ? first_striped() + k * kStripe : group * kItems + k;
      const u64 own = first_line + (kStaged ? at / kStretch : line);
      const u32 missing = layout.job.carry.positions[least(own, layout.lines - 1)] % kStretch;
      const u64 place = u64(stretch) * kStretch + at % kStretch - missing;
      if (own < layout.lines && place < layout.length) visit(k, layout.index(own, place));
    }
  }

  // Units `u * kWarpSize + lane` of the warp's.
  template <class Visit>
  DEVICE void for_stripes(Visit visit) const {
    const u32 at = first_striped();
    const u64 row = first_line + at / kStretch, start = u64(stretch) * kStretch + at % kStretch;
    // The stripes go along a row, and then on to the next rows.
    constexpr int kAlong = kStretch < kStripe            ? 1
                           : kStretch / kStripe < kUnits ? kStretch / kStripe
                                                         : kUnits;
    constexpr int kRowsOn = kStretch < kStripe ? kStripe / kStretch : 1;
    u64 index = layout.index(row, start);
    UNROLL
    for (int first = 0; first < kUnits; first += kAlong, index += kRowsOn * layout.length) {
      const int count = count_from(row + first / kAlong * kRowsOn, start, kAlong * kStripe);
      walk<kStripe, kAlong>(index, count, layout.step(),
                            [&](int k, u64 index) { visit(first + k, index); });
    }
  }

  DEVICE int count_from(u64 line, u64 place, int most) const {
    return line < layout.lines && place < layout.length ? least<u64>(layout.length - place, most)
                                                        : 0;
  }

  template <int kApart, int kSteps, class Visit>
  static DEVICE void walk(u64 index, int count, i64 step, Visit visit) {
    UNROLL
    for (int k = 0; k < kSteps; k++) {
      if (k * kApart < count) visit(k, index + k * kApart * step);
    }
  }
};

// The gaps keep the threads' items out of each other's banks.
DEVICE Value& blocked(Shared& shared, int k) {
  return shared.staged[thread_index() * (kItems + 1) + k];
}
DEVICE Value& striped(Shared& shared, int k) {
  if (kStagesColumns) {
    const u32 owner = thread_index() - lane_index() + unit_column() + k % kUnitItems;
    return shared.staged[owner * (kItems + 1) + unit_place() + k - k % kUnitItems];
  }
  const u32 own = first_striped();
  return shared
      .staged[own + own / kItems + k / kUnitItems * (kStripe + kStripe / kItems) + k % kUnitItems];
}

// Where a thread's item lies in its unit.
DEVICE int in_unit(int k) {
  return kReversesUnits ? kUnitItems - 1 - k % kUnitItems : k % kUnitItems;
}

DEVICE void read_values(Shared& shared, const Position& position, Loader<Input, LazyInput> input,
                        const RowParameters& parameters, Node (&nodes)[kItems]) {
  decltype(input)::Unit<kUnitItems> units[kUnits] = {};
  position.for_units([&](int u, u64 index) { units[u] = input.start<kUnitItems>(index); });
  UNROLL
  for (int u = 0; u < kUnits; u++) {
    Input items[kUnitItems];
    input.finish(units[u], items);
    UNROLL
    for (int k = u * kUnitItems; k < (u + 1) * kUnitItems; k++) {
      const u64 line = least(position.first_line + position.line_of(k), position.layout.lines - 1);
      (kStaged ? striped(shared, k) : nodes[k].value) = widen(items[in_unit(k)], parameters[line]);
    }
  }
  if constexpr (kStaged) {
    sync_warp();
    UNROLL
    for (int k = 0; k < kItems; k++) nodes[k].value = blocked(shared, k);
  }
}

DEVICE void write_values(Shared& shared, const Position& position,
                         Storer<Output, LazyOutput> output, const Node (&nodes)[kItems]) {
  decltype(output)::Unit<kUnitItems> units[kUnits] = {};
  if (kIsLazy<LazyOutput>)
    position.for_units([&](int u, u64 index) { units[u] = output.start<kUnitItems>(index); });
  if constexpr (kStaged) {
    UNROLL
    for (int k = 0; k < kItems; k++) blocked(shared, k) = nodes[k].value;
    sync_warp();
  }
  position.for_units([&](int u, u64 index) {
    Output results[kUnitItems];
    UNROLL
    for (int k = u * kUnitItems; k < (u + 1) * kUnitItems; k++)
      results[in_unit(k)] = finish(kStaged ? striped(shared, k) : nodes[k].value);
    output.store(units[u], index, results);
  });
}

DEVICE u32 find_starts(const Position& position, Loader<Key, LazyKeys> keys) {
  if (!kKeyed || position.count() == 0) return 0;
  // In reverse, a head's flag stands for the gap after it.
  const bool lags = kKeysAreFlags && position.layout.job.reverse;
  Key earlier = keys[position.index() - (position.place() > 0 ? position.layout.step() : 0)];
  u32 starts = position.place() == 0;
  position.for_items([&](int k, u64 index) {
    const Key key = keys[index];
    starts |= u32(is_flagged(earlier, choose(lags, earlier, key))) << k;
    earlier = key;
  });
  return starts;
}

// The prefixes at the ends of this tile's stretch of the line. Only its last group gets the second.
template <class Carry>
DEVICE Bounds<Node> tile_bounds(Shared& shared, const Position& position, Prefix<Node> start,
                                const Carry& carry) {
  const Node total = shared.groups[position.node_at(kGroups - 1)];
  if constexpr (!kChained) return {start, start.then(total, Join{})};
  const TreeLookBack<Node, Join, kLines, kStretch, kLevels> chain = {
      position.layout.nodes, position.tile, position.tiles_across(), position.stretch,
      position.line};
  return chain.bounds(start, total, position.group, kGroups, shared.found, carry);
}

template <class Carry>
DEVICE Bounds<Node> group_bounds(Shared& shared, const Position& position, Prefix<Node> start,
                                 Node total, const Carry& carry) {
  const auto node = [&](u32 n) -> Node& { return shared.groups[position.node_at(n - 1)]; };
  const u32 n = position.group + 1;
  const u64 end = position.place() + kItems;
  if (n < kGroups) carry.restore(total, end, lowest_bit(n) * kItems);
  node(n) = total;
  UNROLL_IF(kIsNarrow<Node>)
  for (u32 span = 1; span < kGroups; span *= 2) {
    kAlongRows&& span < kWarpSize ? sync_warp() : sync_block();
    if (n % (2 * span) == 0 && !carry.has_passed(end))
      node(n) = total = Join{}(node(n - span), total);
  }
  if (n < kGroups) carry.keep(total, end, lowest_bit(n) * kItems);
  if (kGroups > 1) sync_block();
  const Bounds<Node> tile = tile_bounds(shared, position, start, carry);
  // The two prefixes share their leading nodes.
  const u32 common = n & (n - 1);
  const Prefix<Node> both = fold_bits(tile.before, common, node, Join{});
  return {fold_bits(
              both, n - 1 - common, [&](u32 m) { return node(common + m); }, Join{}),
          choose(n == kGroups, tile.after, both.then(total, Join{}))};
}

// A block loads nothing while it scans, so it asks L2 for the tile `kAhead` on, a line for each
// thread.
constexpr bool kPrefetchesFirst = kAlongRows && !kIsLazy<LazyInput>;

DEVICE void prefetch_tile(const Layout& layout, const Leaves& leaves, u64 tile) {
  if (tile >= layout.tiles) return;
  const Position position(layout, tile);
  const u32 item = kAlongRows ? 0 : position.line * greatest(kItems / kLines, 1) % kItems;
  if (item >= position.count()) return;
  const u64 index = position.index() + item * layout.step();
  Loader<Input, LazyInput>(layout.job.input, leaves).prefetch(index);
  Storer<Output, LazyOutput>(layout.job.output, leaves).prefetch(index);
}

KERNEL(kThreads, kBlocksPerSm)
scan_lines(Layout layout, Value host_init, ParameterA a, ParameterB b, ParameterC c,
           const Leaves leaves) {
  const Job& job = layout.job;
  Shared& shared = *static_cast<Shared*>(shared_memory());
  if (job.length.count) layout.length = resolve(job.length);  // There is one line.
  if (kLimitsRows) layout.lines = resolve(layout.rows);
  if (kLimitsRows || job.length.count) {
    const u64 spanned = layout.length + kResumes * (kStretch - 1);
    layout.tiles = (layout.lines + kLines - 1) / kLines *
                   greatest<u64>((spanned + kStretch - 1) / kStretch, 1);
  }
  u64 tile = wide_block_index();
  if (tile >= layout.tiles) return;
  if constexpr (kChained) {
    if (thread_index() == 0) shared.ticket = atomic_fetch_add(layout.ticket, 1ull);
    sync_block();
    tile = shared.ticket;
  }
  const Position position(layout, tile);
  const u64 line = position.first_line + position.line;
  const Prefix<Value> init = initial_value(job.init, host_init, least(line, layout.lines - 1));

  Node nodes[kItems];
  if (kAhead && kPrefetchesFirst) prefetch_tile(layout, leaves, tile + kAhead);
  read_values(shared, position, {job.input, leaves}, {job.bindings, {a, b, c}}, nodes);
  if (kAhead && !kPrefetchesFirst) prefetch_tile(layout, leaves, tile + kAhead);
  const u32 starts = find_starts(position, {job.keys, leaves});
  open_runs(nodes, starts, init);
  const auto carry =
      carry_of<kResumes>(job.carry, line, line < layout.lines ? layout.length : 0, kStretch);
  const Node total = carry.template sweep_thread<1>(nodes, position.place(), Join{});
  const auto bounds = group_bounds(shared, position, {{init.value}, init.present}, total, carry);
  thread_downsweep(nodes, bounds, Join{});

  const u64 last = layout.length - 1 - position.place();
  if (job.total && line < layout.lines && (last < kItems || layout.length == 0)) {
    job.total[line] = published(choose(layout.length == 0, init.value, pick(nodes, last).value));
  }
  if (job.exclusive) {
    UNROLL
    for (int k = kItems - 1; k >= 0; k--) {
      nodes[k].value = choose(starts >> k & 1, init.value,
                              k ? nodes[k - (k > 0)].value : bounds.before.value.value);
    }
  }
  write_values(shared, position, {job.output, leaves}, nodes);
}

}  // namespace warpline
