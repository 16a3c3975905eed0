// Moves words between a list and the items of a table that its indices name.
#include "grid/faults.cuh"
#include "primitives/gather/buckets.cuh"

namespace warpline {

using config::kHasRows, config::kWords;

// Moves `kDepth` words, of which `left` bounds the offsets. All loads of a kind go before any is
// used. A position whose index is out of bounds lowers `bad`.
DEVICE void move_words(const Arguments& args, const Leaves& leaves, u64 first, u32 left, u64& bad) {
  const auto word_at = [&](int d) { return first + d * kThreads; };
  Index indices[kDepth] = {};
  Word words[kDepth] = {};
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    if (d * kThreads >= left) continue;
    indices[d] = Loader<Index, LazyKeys>(args.indices, leaves)[word_at(d) / kWords];
    if (kStep == Step::Scatter || kStep == Step::ScatterClaimed)
      words[d] = Loader<Word, LazyInput>(args.list, leaves)[word_at(d)];
  }
  const auto is_good = [&](int d) {
    return d * kThreads < left && u64(indices[d]) < args.row_length;
  };
  u32 waiting = 0;
  if constexpr (kMostBuckets > 1) waiting = Buckets(args).take(first, indices, words, is_good);
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    if (!is_good(d) || waiting >> d & 1) continue;
    const u64 position = word_at(d) / kWords;
    const u64 item = (kHasRows ? position / args.row_indices * args.row_length : 0) + indices[d];
    Word* const word = args.table + item * kWords + word_at(d) % kWords;
    if (kStep == Step::Gather) words[d] = *word;
    if (kStep == Step::Scatter) store_racing(word, words[d]);
    if (kStep == Step::Claim && !config::kLastWins) store_racing(args.claims + item, position);
    if (config::kLastWins) atomic_max(args.claims + item, position);
    if (kStep == Step::ScatterClaimed && args.claims[item] == position) *word = words[d];
  }
  UNROLL
  for (int d = 0; d < kDepth; d++) {
    if (is_good(d)) {
      if (kStep == Step::Gather && !(waiting >> d & 1)) args.list[word_at(d)] = words[d];
    } else if (d * kThreads < left && kStep != Step::Claim) {
      if (!config::kSkipsNegative || i64(indices[d]) >= 0) bad = least(bad, word_at(d) / kWords);
    }
  }
}

KERNEL(kThreads, kMostBuckets > 1 ? 1536 / kThreads : 1)
follow_indices(const Arguments args, const Reporter report, const Leaves leaves) {
  const u64 words = resolve(args.count) * kWords;
  u64 bad = kNoBadIndex;
  if constexpr (kMostBuckets > 1) Buckets::prepare();
  UNROLL_IF(false)
  for (u64 start = u64(block_index()) * kTurn; start < words; start += u64(block_count()) * kTurn) {
    const u64 first = start + thread_index();
    move_words(args, leaves, first, first < words ? least<u64>(words - first, kTurn) : 0, bad);
  }
  find_first_bad(*args.first_bad, bad, [&](u64 position) { report(Fault::BadIndex, position); });
}

KERNEL(kThreads, 1) follow_waiting(const Arguments args) {
  await_previous_kernel();
  if constexpr (kMostBuckets > 1) {
    if (*args.buckets.are_used) empty_buckets(args);
  }
}

KERNEL(kThreads, 1) collect_waiting(const Arguments args) {
  await_previous_kernel();
  if constexpr (kMostBuckets > 1 && kStep == Step::Gather) {
    if (*args.buckets.are_used) collect_gathered(args);
  }
}

}  // namespace warpline
