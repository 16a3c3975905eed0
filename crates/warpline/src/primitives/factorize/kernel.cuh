// Finds each key's first position in a hash table. Its id is how many first positions come before
// that.
//
// The table holds positions and not keys, so a key of any size takes one atomic, and none is
// reserved. Which slot a key gets depends on the race, but its least position does not.
//
// A key first tries a few slots of a near table, which fits L2. The far one has room for all keys,
// so there even a few would each take a line of the cache.
#include "io/count.cuh"
#include "io/loader.cuh"
#include "thread/hash.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::Arguments, config::Id, config::Key, config::Place, config::kDepth, config::kThreads;

class KeyBits {
 public:
  DEVICE explicit KeyBits(Key key) : words_(Words<Key>::of(config::as_key(key))) {}

  DEVICE bool operator==(const KeyBits& other) const {
    u32 differing = 0;
    UNROLL
    for (int w = 0; w < kWords; w++) differing |= words_.word[w] ^ other.words_.word[w];
    return differing == 0;
  }

  DEVICE u64 hash(u64 state) const {
    UNROLL
    for (int w = 0; w < kWords; w += 2) {
      state ^= words_.word[w] | u64(w + 1 < kWords ? words_.word[(w + 1) % kWords] : 0) << 32;
      state = mix(state);
    }
    return state;
  }

 private:
  static constexpr int kWords = Words<Key>::kCount;

  Words<Key> words_;
};

// A position is set once and cleared at most once, and the sums do not mind which comes first.
DEVICE void mark_first(const Arguments& args, u64 position, i64 change) {
  atomic_add(args.firsts + position / 32, u32(change) << position % 32);
  atomic_add(args.ranks + position / 32, u64(change));
}

using Keys = Loader<Key, LazyInput>;
constexpr int kNearProbes = 3;

DEVICE Place near_slot(const Arguments& args, u64 hash) {
  return u64(u32(hash)) * args.near_slots >> 32;
}

// Returns the key's slot, which then has no later position. A slot never changes its key, and a
// stale position only makes the exchange fail.
DEVICE Place insert(const Arguments& args, const Keys& keys, KeyBits bits, u64 position) {
  const u64 hash = bits.hash(args.seed),
            far_slots = args.slot_count - args.near_slots - kNearProbes;
  const Place own = position + 1, first_far = args.near_slots + kNearProbes;
  Place slot = near_slot(args, hash), seen = args.table[slot];
  for (u32 probes = 1;;) {
    if (seen && !(KeyBits(keys[seen - 1]) == bits)) {
      if (probes++ == kNearProbes) {
        slot = first_far + (sizeof(Place) == 4 ? (hash >> 32) * far_slots >> 32 : hash % far_slots);
      } else if (++slot == args.slot_count) {
        slot = first_far;
      }
      seen = args.table[slot];
      continue;
    }
    if (seen && seen < own) return slot;
    const Place expected = seen;
    seen = atomic_cas(args.table + slot, expected, own);
    if (seen != expected) continue;
    mark_first(args, position, 1);
    if (seen) mark_first(args, seen - 1, -1);
    return slot;
  }
}

// Most keys are found in their first slot, for which a thread has several loads in flight.
KERNEL(kThreads, 1) find_firsts(const Arguments args, const Leaves leaves) {
  const Keys keys(args.keys, leaves);
  const u64 length = resolve(args.length);
  UNROLL_IF(false)
  for (u64 start = u64(block_index()) * kDepth * kThreads; start < length;
       start += u64(block_count()) * kDepth * kThreads) {
    const auto position = [&](int d) { return start + d * kThreads + thread_index(); };
    Key own[kDepth], found[kDepth];
    Place slots[kDepth], seen[kDepth];
    UNROLL
    for (int d = 0; d < kDepth; d++)
      own[d] = keys.get_or<true>(position(d) < length, position(d), {});
    UNROLL
    for (int d = 0; d < kDepth; d++)
      seen[d] = args.table[slots[d] = near_slot(args, KeyBits(own[d]).hash(args.seed))];
    UNROLL
    for (int d = 0; d < kDepth; d++) found[d] = keys.get_or(seen[d], seen[d] - 1, {});
    u32 left = 0;
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      if (position(d) >= length) continue;
      const bool is_found =
          Place(seen[d] - 1) < position(d) && KeyBits(found[d]) == KeyBits(own[d]);
      if (is_found) store_streaming(args.slots + position(d), slots[d]);
      left |= u32(!is_found) << d;
    }
    UNROLL_IF(false)
    for (; left; left &= left - 1) {
      const int d = trailing_zeros(left);
      args.slots[position(d)] = insert(args, keys, KeyBits(pick(own, d)), position(d));
    }
    sync_warp();  // Or the lanes that have waited for an atomic would go on alone.
  }
}

// Each first position puts its id in its slot, so that the others find it in one read.
KERNEL(kThreads, 1) number_firsts(const Arguments args, const Leaves leaves) {
  const Keys keys(args.keys, leaves);
  for_each_in_grid(8 * args.words, [&](u64 nibble) {
    const u32 word = args.firsts[nibble / 8];
    for (u32 left = word & 15u << nibble % 8 * 4; left; left &= left - 1) {
      const u64 position = nibble / 8 * 32 + trailing_zeros(left);
      const u64 id = args.ranks[nibble / 8] + count_ones(word & (lowest_bit(left) - 1));
      args.table[args.slots[position]] = id;
      if (id < args.count.capacity) args.distinct[id] = keys[position];
    }
  });
}

KERNEL(kThreads, 1) write_ids(const Arguments args, const Reporter report, const Leaves leaves) {
  const u64 length = resolve(args.length);
  UNROLL_IF(false)
  for (u64 first = u64(block_index()) * 8 * kThreads + thread_index(); first < length;
       first += u64(block_count()) * 8 * kThreads) {
    Place ids[8];
    UNROLL
    for (int d = 0; d < 8; d++)
      ids[d] = args.table[load_streaming(args.slots + least(first + d * kThreads, length - 1))];
    UNROLL
    for (int d = 0; d < 8; d++) {
      if (first + d * kThreads < length)
        store_streaming(args.ids + first + d * kThreads, Id(ids[d]));
    }
  }
  if (block_index() == 0 && thread_index() == 0)
    write_count(args.count, args.ranks[args.words], report);
}

}  // namespace warpline
