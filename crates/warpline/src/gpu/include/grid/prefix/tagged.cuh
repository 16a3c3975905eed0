// Passes a value between blocks with no fence. Every 32 bits of it share a 64-bit word with a tag,
// so each word is valid on its own and all accesses can be relaxed. The words lie `kStep` apart.
#pragma once
#include "thread/values.cuh"

namespace warpline {

template <int kStep, class T>
DEVICE void send_tagged(u64* to, u32 tag, T value) {
  const auto words = Words<T>::of(value);
  UNROLL
  for (int w = 0; w < Words<T>::kCount; w++)
    store_relaxed(to + w * kStep, u64(tag) << 32 | words.word[w]);
}

// A value's words as they were loaded. Nothing waits for them until `take`.
template <int kStep, class T>
struct Tagged {
  u64 loaded[Words<T>::kCount];

  DEVICE void load(const u64* from) {
    UNROLL
    for (int w = 0; w < Words<T>::kCount; w++) loaded[w] = load_relaxed(from + w * kStep);
  }

  // Returns whether all of the value had arrived.
  DEVICE bool take(u32 tag, T& value) const {
    Words<T> words;
    bool complete = true;
    UNROLL
    for (int w = 0; w < Words<T>::kCount; w++)
      complete &= loaded[w] >> 32 == tag, words.word[w] = u32(loaded[w]);
    value = words.value();
    return complete;
  }
};

template <int kStep, class T>
DEVICE bool poll_tagged(const u64* from, u32 tag, T& value) {
  Tagged<kStep, T> words;
  words.load(from);
  return words.take(tag, value);
}

}  // namespace warpline
