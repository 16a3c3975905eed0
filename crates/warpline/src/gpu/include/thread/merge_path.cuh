// The merge path of Odeh and others (2012): where a thread's share of a merge starts, and its way
// on.
#pragma once
#include "thread/values.cuh"

namespace warpline {

template <class Place>
struct Range {
  Place start, end;

  DEVICE Place length() const { return end - start; }
  DEVICE Place clamp(Place place) const { return least(greatest(place, start), end); }
};

// Narrows how many of the first `count` results come from `a`, by looking at every `kGrain`-th key.
template <class Less, int kGrain, class Key, class Place>
DEVICE Range<Place> narrow_split(const Key* a, const Key* b, Place count, Range<Place> from_a) {
  Place low = (from_a.start + kGrain - 1) / kGrain, high = (from_a.end + kGrain - 1) / kGrain;
  while (low < high) {
    const Place middle = low + (high - low) / 2, at = middle * kGrain;
    if (Less{}(b[count - 1 - at], a[at])) {
      high = middle, from_a.end = at;
    } else {
      low = middle + 1, from_a.start = at + 1;
    }
  }
  return from_a;
}

// Where the first `count` results end in `a`. Searches whose counts are multiples of `kGrain` share
// their first steps' keys, and so find them in the caches.
template <class Less, int kGrain = 1, class Key, class Place>
DEVICE Place find_split(const Key* keys_a, Range<Place> a, const Key* keys_b, Range<Place> b,
                        Place count) {
  Range<Place> from_a = {count - least(count, b.length()), least(count, a.length())};
  if (kGrain > 1)
    from_a = narrow_split<Less, kGrain>(keys_a + a.start, keys_b + b.start, count, from_a);
  return a.start + narrow_split<Less, 1>(keys_a + a.start, keys_b + b.start, count, from_a).start;
}

// Goes through the merge of two ranges of an array, of which `a` is the earlier.
template <class Key, class Less>
class MergeCursor {
 public:
  MergeCursor() = default;

  DEVICE MergeCursor(const Key* keys, Range<int> a, Range<int> b, int skipped) {
    const int split = find_split<Less>(keys, a, keys, b, skipped);
    a_ = {split, a.end}, b_ = {b.start + skipped - (split - a.start), b.end};
    if (a_.start < a_.end) of_a_ = keys[a_.start];
    if (b_.start < b_.end) of_b_ = keys[b_.start];
  }

  DEVICE bool is_done() const { return a_.start == a_.end && b_.start == b_.end; }

  // Gives the next key, and returns its place.
  DEVICE int take(const Key* keys, Key& key) {
    const bool from_b = (b_.start < b_.end) & ((a_.start == a_.end) | Less{}(of_b_, of_a_));
    const int place = from_b ? b_.start : a_.start;
    Key next = key = choose(from_b, of_b_, of_a_);
    // What follows `a` is not being written, but what follows `b` may be another warp's.
    if (place + 1 < b_.end) next = keys[place + 1];
    if (from_b) {
      of_b_ = next, b_.start = place + 1;
    } else {
      of_a_ = next, a_.start = place + 1;
    }
    return place;
  }

 private:
  Range<int> a_ = {}, b_ = {};
  Key of_a_ = {}, of_b_ = {};
};

}  // namespace warpline
