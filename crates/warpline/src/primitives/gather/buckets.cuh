// Indices that are all over a large table would each miss L2. So they wait in buckets, by the part
// of the table that they name, and a second kernel follows them one part after another.
#pragma once
#include "io/loader.cuh"
#include "thread/stride_loops.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::Arguments, config::Index, config::Step;
using config::kDepth, config::kMostBuckets, config::kStep, config::kThreads;
using Word = WordOf<config::kWordBytes>;

constexpr u32 kTurn = kThreads * kDepth, kNoSlot = ~0u;

// A volatile store is a relaxed atomic one.
template <class T>
DEVICE void store_racing(T* to, T word) {
  if constexpr (sizeof(T) <= 8) *static_cast<volatile T*>(to) = word;
}

struct alignas(config::kWaitingBytes) ToScatter {
  u32 index;
  Word word;
};
// A gather replaces an index by its word.
union ToGather {
  u32 index;
  Word word;
};
using Waiting = If<kStep == Step::Gather, ToGather, ToScatter>;

DEVICE Waiting& waiting(const Arguments& args, u32 slot) {
  return reinterpret_cast<Waiting*>(args.buckets.slots)[slot];
}

class Buckets {
 public:
  DEVICE explicit Buckets(const Arguments& args) : args_(args) {}

  static DEVICE void prepare() {
    for_each_in_block(kSeen, [&](u32 at) { shared().seen[at] = kNoSlot; });
    sync_block();
  }

  // The whole block brings a turn's indices. Returns a bit for each that now waits.
  template <class IsGood>
  DEVICE u32 take(u64 first, const Index (&indices)[kDepth], const Word (&words)[kDepth],
                  IsGood is_good) const {
    const config::BucketTable& table = args_.buckets;
    const bool is_spread = sync_block_count(is_near(indices[0]) | !is_good(0)) < kThreads / 64;
    if (kStep == Step::Gather && thread_index() == 0) table.is_spread[first / kTurn] = is_spread;
    if (!is_spread) return 0;

    u32* const counts = shared().counts;
    u32 ranks[kDepth], taken = 0;
    for_each_in_block(table.count, [&](u32 bucket) { counts[bucket] = 0; });
    sync_block();
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (is_good(d)) ranks[d] = atomic_fetch_add(counts + (u32(indices[d]) >> table.shift), 1u);
    }
    sync_block();
    for_each_in_block(table.count, [&](u32 bucket) {
      counts[bucket] = atomic_fetch_add(table.fills + bucket, counts[bucket]);
      if (bucket == 0) store_relaxed(table.are_used, 1u);
    });
    sync_block();
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      const u32 bucket = u32(indices[d]) >> table.shift;
      // A part that overflows its bucket is likely to stay in L2.
      const u32 rank = is_good(d) ? counts[bucket] + ranks[d] : kNoSlot;
      const u32 slot = rank < table.capacity ? bucket * table.capacity + rank : kNoSlot;
      if (kStep == Step::Gather) table.slots_of_list[first + d * kThreads] = slot;
      if (slot == kNoSlot) continue;
      Waiting own;
      own.word = words[d], own.index = indices[d];
      waiting(args_, slot) = own;
      taken |= 1u << d;
    }
    return taken;
  }

 private:
  static constexpr u32 kSeen = 2 * kThreads;
  struct Shared {
    u32 seen[kSeen], counts[kMostBuckets];
  };
  static DEVICE Shared& shared() { return *static_cast<Shared*>(shared_memory()); }

  // Whether an index suggests that the caches do well: its line has come up lately, or it goes on
  // by the same step as the one before.
  static DEVICE bool is_near(u32 index) {
    const u32 line = index / (128 / sizeof(Word)), step = index - shuffle(index, lane_index() - 1);
    if (step == shuffle(step, lane_index() - 1) || step < 128 / sizeof(Word)) return true;
    return atomic_exchange(shared().seen + (line * 0x9e3779b1 >> 16) % kSeen, line) == line;
  }

  const Arguments& args_;
};

// Each turn of a bucket asks L2 for its share of the next one's part, which so comes in order.
DEVICE void prefetch_part(const Arguments& args, u32 turn, u32 turns) {
  constexpr u32 kLineWords = 128 / sizeof(Word);
  const u32 lines = (1u << args.buckets.shift) / kLineWords, each = (lines + turns - 1) / turns;
  const u32 next = turn / turns + 1;
  if (next == args.buckets.count || args.buckets.fills[next] < lines) return;
  const u64 first = least((u64(next) * lines + turn % turns * each) * kLineWords, args.row_length);
  prefetch_in_block(args.table + first, least<u64>(each * kLineWords, args.row_length - first));
}

// Blocks draw their turns by ticket, so that all work on the same bucket or two.
DEVICE void empty_buckets(const Arguments& args) {
  const config::BucketTable& table = args.buckets;
  const u32 turns = table.capacity / kTurn;
  u32* const tickets = static_cast<u32*>(shared_memory());
  UNROLL_IF(false)
  for (u32 round = 0;; round++) {
    if (thread_index() == 0) tickets[round % 2] = atomic_fetch_add(table.ticket, 1u);
    sync_block();
    const u32 turn = tickets[round % 2], first = turn * kTurn + thread_index();
    if (turn >= table.count * turns) return;
    prefetch_part(args, turn, turns);
    const int left = table.fills[turn / turns] - (turn % turns * kTurn + thread_index());
    Waiting own[kDepth];
    Word words[kDepth];
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (d * kThreads < left) own[d] = load_streaming(&waiting(args, first + d * kThreads));
    }
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (d * kThreads >= left) continue;
      Word* const word = args.table + own[d].index;
      if (kStep == Step::Gather) words[d] = *word;
      if (kStep != Step::Gather) store_racing(word, own[d].word);
    }
    UNROLL
    for (int d = 0; d < kDepth && kStep == Step::Gather; d++) {
      if (d * kThreads < left) store_streaming(&waiting(args, first + d * kThreads).word, words[d]);
    }
  }
}

// A turn's words lie in one run of each bucket.
DEVICE void collect_gathered(const Arguments& args) {
  const config::BucketTable& table = args.buckets;
  const u64 count = resolve(args.count);
  UNROLL_IF(false)
  for (u32 turn = block_index(); u64(turn) * kTurn < count; turn += block_count()) {
    if (!table.is_spread[turn]) continue;
    const u32 first = turn * kTurn + thread_index();
    u32 slots[kDepth];
    Word words[kDepth];
    UNROLL
    for (int d = 0; d < kDepth; d++)
      slots[d] = load_streaming(table.slots_of_list + first + d * kThreads);
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (slots[d] != kNoSlot) words[d] = waiting(args, slots[d]).word;
    }
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (slots[d] != kNoSlot) args.list[first + d * kThreads] = words[d];
    }
  }
}

}  // namespace warpline
