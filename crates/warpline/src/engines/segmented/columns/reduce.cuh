// Reduces the runs of columns, each in a tree of its own. No thread waits for another.
//
// A long run is cut into pieces from its start. A thread leaves the total of each whole piece, and
// further launches do the same for every `kFan` of those, level by level. The last has a thread for
// each run, which folds what is left over at each level, from the top down to the items.
#include "access/segments.cuh"
#include "engines/segmented/lines.cuh"
#include "thread/fold.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::kDepth, config::kFanBits, config::kNodeDepth, config::kPieceBits, config::kSharing,
    config::kThreads;

constexpr int kFan = 1 << kFanBits, kPiece = 1 << kPieceBits;

// The nodes of one level. They cover no place twice, so each is filed under its first.
class Level {
 public:
  DEVICE Level(const Arguments& args, u32 number)
      : bits(kPieceBits + number * kFanBits),
        units_(args.lines / kColumns),
        nodes_(reinterpret_cast<Node*>(args.nodes)) {
    for (u32 below = kPieceBits; below < bits; below += kFanBits)
      nodes_ += (args.length >> below) * units_;
  }

  DEVICE Node* at(u64 place, u64 line) const {
    return nodes_ + (place >> bits) * units_ + line / kColumns;
  }

  DEVICE Prefix<Node> fold(Prefix<Node> prefix, u64 place, u64 line, u32 count) const {
    const Node* const first = at(place, line);
    const auto same = [](Node node, auto...) { return node; };
    return fold_nodes<kNodeDepth, kFan>(
        prefix, count, Join{}, [&](u32 n) { return first[n * units_]; }, same, same);
  }

  // A node covers 2 to this many places.
  const u32 bits;

 private:
  u64 units_;
  Node* nodes_;
};

// Extends a prefix by so many items, up to a piece.
DEVICE Prefix<Node> fold_items(Prefix<Node> prefix, const OwnLines& lines, u64 place, u32 count) {
  const auto start = [&](u32 at) { return lines.start(place + at, 1); };
  const auto finish = [&](const OwnLines::Pending& pending, u32) {
    Node nodes[1];
    lines.finish(pending, nodes);
    return nodes[0];
  };
  return fold_nodes<kDepth, kPiece>(prefix, count, Join{}, start, finish,
                                    [](Node block) { return block; });
}

// A thread stays with its lines, and takes every so-manyth of their runs or nodes. Neighbouring
// threads are near in memory.
struct Share {
  u64 line, first, step;

  DEVICE explicit Share(const Arguments& args) : step(args.threads_per_line) {
    const u64 thread = wide_block_index() * kThreads + thread_index(),
              across = args.inner / kColumns;
    const u64 row = thread / across, outer = args.lines > args.inner ? row / step : row >= step;
    line = outer * args.inner + (thread - row * across) * kColumns;
    first = line < args.lines ? row - outer * step : ~0ull;
  }

  template <class Visit>
  DEVICE void for_each(u64 count, Visit visit) const {
    UNROLL_IF(false)
    for (u64 at = first; at < count; at += step) visit(at);
  }

  // Calls `visit(run, start, length)`. `kSharing` lanes have the same runs, so each reads the
  // bounds of one.
  template <class Visit>
  DEVICE void for_each_run(const Segments& segments, Visit visit) const {
    const u64 runs = segments.runs();
    u64 start = 0, length = 0;
    u32 turn = 0;
    UNROLL_IF(false)
    for (u64 run = least(first, runs); ballot(run < runs);
         run += step, turn = (turn + 1) % kSharing) {
      if (const u64 own = run + lane_index() % kSharing * step; turn == 0 && own < runs)
        start = segments.start(own), length = segments.start(own + 1) - start;
      const int lane = (lane_index() & -kSharing) + turn;
      const u64 its_start = shuffle(start, lane), its_length = shuffle(length, lane);
      if (run < runs) visit(run, its_start, its_length);
    }
  }

  // It visits the first place of each node that covers 2 to so many `bits`.
  template <class Visit>
  DEVICE void for_each_node(const Segments& segments, u32 bits, Visit visit) const {
    const u64 lowest = segments.start(0) >> bits, size = 1ull << bits;
    for_each(segments.runs() ? (segments.start(segments.runs()) >> bits) - lowest : 0, [&](u64 at) {
      // A node that is filed here covers this place.
      const u64 inside = ((lowest + at + 1) << bits) - 1, run = segments.run_at(inside);
      const u64 place = inside - (inside - segments.start(run)) % size;
      if (place + size <= segments.start(run + 1)) visit(place);
    });
  }
};

KERNEL(kThreads, config::kBlocksPerSm)
reduce_pieces(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
              const Leaves leaves) {
  const Share share(args);
  const Segments segments(args.segments);
  const OwnLines lines(args, leaves, share.line, segments.length(), host_init, {a, b, c});
  share.for_each_node(segments, kPieceBits, [&](u64 place) {
    *Level(args, 0).at(place, share.line) = fold_items({}, lines, place, kPiece).value;
  });
}

// It makes the level above those that there are.
KERNEL(kThreads, 1) reduce_nodes(const Arguments args) {
  const Share share(args);
  const Level below(args, args.levels - 1), own(args, args.levels);
  await_previous_kernel();
  share.for_each_node(Segments(args.segments), own.bits, [&](u64 place) {
    *own.at(place, share.line) = below.fold({}, place, share.line, kFan).value;
  });
}

KERNEL(kThreads, config::kBlocksPerSm)
reduce_runs(const Arguments args, Value host_init, ParameterA a, ParameterB b, ParameterC c,
            const Leaves leaves) {
  const Share share(args);
  await_previous_kernel();
  const Segments segments(args.segments);
  const OwnLines lines(args, leaves, share.line, segments.length(), host_init, {a, b, c});
  const auto of_empty = OwnLines::finished(lines.init().value);
  share.for_each_run(segments, [&](u64 run, u64 start, u64 length) {
    const u64 index = lines.index_in(segments.runs(), run);
    if (length == 0 && segments.skips_empty()) return;
    if (length == 0 && !args.job.accumulates) return lines.store(index, of_empty);
    const auto rest_after = [&](u32 bits) { return start + (length >> bits << bits); };

    Prefix<Node> total = lines.init_of(index);
    UNROLL_IF(false)
    for (u32 number = length >> kPieceBits ? args.levels : 0; number-- > 0;) {
      const Level level(args, number);
      total = level.fold(total, rest_after(level.bits + kFanBits), share.line,
                         (length >> level.bits) % kFan);
    }
    lines.write(index, fold_items(total, lines, rest_after(kPieceBits), length % kPiece).value);
  });
}

}  // namespace warpline
