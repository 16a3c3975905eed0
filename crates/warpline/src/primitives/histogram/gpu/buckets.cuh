// A global atomic for each sample is slow. So where bins are too many for shared memory, samples
// wait in buckets of bins, and a second kernel counts each bucket in shared memory.
//
// A block queues a round's samples by their buckets, and then appends whole vectors of them to its
// own list for each. Whatever finds no room spills.
//
// That pays only if the cache misses a good part of the samples. So a block queues only after a
// round in which it has, and until one in which few have found room. Meanwhile its cache is
// smaller.
#pragma once
#include "primitives/histogram/gpu/channels.cuh"
#include "thread/hash.cuh"
#include "thread/stride_loops.cuh"
#include "warp/shuffle.cuh"

namespace warpline {

using config::Arguments, config::Channel, config::Count;
using config::kBuckets, config::kQueueItems;
// Those that a thread counts between two flushes.
using config::kRoundSamples;

// An entry is a bin's place in its bucket.
constexpr u32 kVectorEntries = sizeof(Vector) / sizeof(u16);

DEVICE void add_to_count(const Channel& channel, u32 bin, u32 amount) {
  if (bin <= channel.map.top) atomic_add(channel.counts + bin, Count(amount));
}

// A bin's bucket is its high bits, rotated by a hash of its entry. So skewed samples fill a
// channel's buckets evenly too, and neighbouring bins still share one.
DEVICE u32 rotation(u32 entry, u32 buckets) { return hash_below(buckets, entry / 8); }

DEVICE void add_to_entry(const Arguments& arguments, u32 bucket, u32 entry, u32 amount) {
  for_each_channel([&](auto c) {
    const Channel& channel = arguments.channels[c];
    const u32 own = bucket - channel.first_bucket, shift = arguments.buckets.shift;
    const u32 buckets = (channel.map.top >> shift) + 1, high = own - rotation(entry, buckets);
    if (own >= buckets) return;
    add_to_count(channel, (least(high, high + buckets) << shift) + entry, amount);
  });
}

class Queues {
 public:
  DEVICE Queues(u32* words, const Arguments& arguments)
      : shared_(*reinterpret_cast<Shared*>(words + arguments.buckets.queues_at)),
        arguments_(arguments) {}

  DEVICE void prepare() const {
    for_each_in_block(kBuckets, [&](u32 bucket) { shared_.lengths[bucket] = 0; });
  }

  // Starts afresh, and returns the words that are left for the cache.
  DEVICE u32 clear(bool opens) {
    is_open_ = opens;
    if (opens) for_each_in_block(kBuckets, [&](u32 bucket) { shared_.fills[bucket] = 0; });
    return opens ? arguments_.buckets.queues_at : arguments_.counter_words - kBuckets;
  }

  DEVICE bool is_open() const { return is_open_; }

  DEVICE void push(const Channel& channel, u32 bin) {
    if (is_open_ && bin <= channel.map.top) {
      const u32 shift = arguments_.buckets.shift, buckets = (channel.map.top >> shift) + 1;
      const u32 entry = bin & ((1 << shift) - 1), own = (bin >> shift) + rotation(entry, buckets);
      const u32 bucket = channel.first_bucket + least(own, own - buckets);
      const u32 place = atomic_fetch_add(shared_.fills + bucket, 1u);
      if (place < kQueueItems) {
        entries(bucket)[place] = entry;
        votes_++;
        return;
      }
    }
    votes_ += !is_open_;
    add_to_count(channel, bin, 1);
  }

  // Ends the `age`-th round since the cache was empty. Returns whether they should now be open.
  DEVICE bool end_round(u32 age) {
    const u32 filling = arguments_.buckets.filling_rounds, votes = votes_;
    votes_ = 0;
    if (!is_open_ && age != filling) return false;
    const u32 one_in = is_open_ ? 16 : 8;
    const bool pays = 2 * sync_block_count(one_in * votes > kRoundSamples) > block_threads();
    if (is_open_) flush();
    // An empty cache takes many of the samples.
    return pays || age < filling;
  }

  // A barrier must come before it.
  DEVICE void drain() const {
    if (!is_open_) return;
    for_each_in_block(kBuckets, [&](u32 bucket) {
      UNROLL_IF(false)
      for (u32 place = 0; place < least<u32>(shared_.fills[bucket], kQueueItems); place++)
        add_to_entry(arguments_, bucket, entries(bucket)[place], 1);
    });
  }

  // Tells the second kernel the lists' lengths, after a barrier.
  DEVICE void publish() const {
    const config::Buckets& buckets = arguments_.buckets;
    if (buckets.capacity == 0) return;
    for_each_in_block(kBuckets, [&](u32 bucket) {
      buckets.lengths[bucket * buckets.lists + block_index()] = shared_.lengths[bucket];
    });
  }

  static DEVICE Vector* list(const config::Buckets& buckets, u32 bucket, u32 block) {
    return buckets.vectors + u64(bucket * buckets.lists + block) * buckets.capacity;
  }

 private:
  static constexpr u32 kVectors = kQueueItems / kVectorEntries;

  // `buckets.rs` leaves room for it. The lengths are those of the lists, in vectors. A cache takes
  // the rest while the queues are closed.
  struct Shared {
    Vector queues[kBuckets][kVectors];
    u32 fills[kBuckets], lengths[kBuckets];
  };

  // A lane takes each vector of a queue. The one that is not whole moves to the front.
  DEVICE void flush() const {
    const config::Buckets& buckets = arguments_.buckets;
    for_each_in_block(kBuckets * kVectors, [&](u32 at) {
      const u32 bucket = at / kVectors, own = at % kVectors, length = shared_.lengths[bucket];
      const u32 fill = least<u32>(shared_.fills[bucket], kQueueItems);
      const u32 whole = length + kVectors <= buckets.capacity ? fill / kVectorEntries : 0;
      const Vector vector = shared_.queues[bucket][own];
      sync_warp();
      if (own < whole) list(buckets, bucket, block_index())[length + own] = vector;
      if (own == whole) shared_.queues[bucket][0] = vector;
      if (own > 0) return;
      shared_.fills[bucket] = fill - whole * kVectorEntries;
      shared_.lengths[bucket] = length + whole;
    });
    sync_block();
  }

  DEVICE u16* entries(u32 bucket) const { return reinterpret_cast<u16*>(shared_.queues[bucket]); }

  Shared& shared_;
  const Arguments& arguments_;
  bool is_open_ = false;
  // How many of this thread's samples in this round were queued, or might have been.
  u32 votes_ = 0;
};

// The same without buckets.
class NoQueues {
 public:
  DEVICE NoQueues(u32*, const Arguments& arguments) : words_(arguments.counter_words) {}
  DEVICE void prepare() const {}
  DEVICE u32 clear(bool) const { return words_; }
  DEVICE bool is_open() const { return false; }
  DEVICE void push(const Channel& channel, u32 bin) const { add_to_count(channel, bin, 1); }
  DEVICE bool end_round(u32) const { return false; }
  DEVICE void drain() const {}
  DEVICE void publish() const {}

 private:
  u32 words_;
};

// A block takes a bucket, and a warp each of its lists.
DEVICE void count_bucket(const Arguments& arguments) {
  constexpr int kDepth = 2;
  const config::Buckets& buckets = arguments.buckets;
  u32* const counters = static_cast<u32*>(shared_memory());
  const SharedAddress first(counters);
  const u32* const lengths = buckets.lengths + block_index() * buckets.lists;
  bool has_any = false;
  await_previous_kernel();
  for_each_in_block(buckets.lists, [&](u32 block) { has_any |= lengths[block]; });
  if (!sync_block_or(has_any)) return;
  for_each_in_block(1 << buckets.shift, [&](u32 at) { counters[at] = 0; });
  sync_block();
  for (u32 block = warp_index(); block < buckets.lists; block += block_threads() / kWarpSize) {
    const u32 length = lengths[block];
    const Vector* const list = Queues::list(buckets, block_index(), block);
    UNROLL_IF(false)
    for (u32 at = lane_index(); at < length; at += kDepth * kWarpSize) {
      Vector vectors[kDepth];
      UNROLL
      for (int d = 0; d < kDepth; d++)
        vectors[d] = load_streaming(list + least(at + d * kWarpSize, length - 1));
      u16 entries[kDepth][kVectorEntries];
      copy_bytes(entries, vectors, sizeof entries);
      UNROLL
      for (int d = 0; d < kDepth; d++) {
        if (at + d * kWarpSize >= length) break;
        UNROLL
        for (const u16 entry : entries[d]) first.increment(4 * entry);
      }
    }
  }
  sync_block();
  for_each_in_block(1 << buckets.shift, [&](u32 at) {
    if (counters[at]) add_to_entry(arguments, block_index(), at, counters[at]);
  });
}

}  // namespace warpline
