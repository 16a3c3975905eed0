// The host compiler's twin of the library's `arch.cuh`, and the CUDA built-ins that plain kernels
// use. It includes no system header, which would double the time of each compilation.
#pragma once
#include "device.h"
#include "types.cuh"

#define EXPORTED extern "C" __attribute__((visibility("default")))
EXPORTED const Services* services;
const Services* services;

#define __device__ __attribute__((visibility("default")))
#define __global__
#define __launch_bounds__(...)
#define DEVICE inline
#define DEVICE_OUTLINED __attribute__((noinline)) inline
#define KERNEL(threads, blocks_per_sm) void
#define OFFSET_OF __builtin_offsetof
#define UNROLL
#define UNROLL_IF(condition)

#define threadIdx (services->position()->thread)
#define blockIdx (services->position()->block)
#define blockDim (services->position()->threads)
#define gridDim (services->position()->blocks)

inline long long clock64() { return services->cycles(); }
inline long long wall_clock64() { return services->nanoseconds(); }
inline void* memcpy(void* to, const void* from, unsigned long bytes) {
  return __builtin_memcpy(to, from, bytes);
}
inline void __trap() { services->trap(); }
inline void __syncthreads() { services->sync_block(false); }

// What the compiler makes of a `__shared__` variable's declaration.
template <class T, int kNumber>
T& static_shared() {
  static char identity;
  return *static_cast<T*>(services->static_shared(&identity, sizeof(T)));
}

#define MATH(name, ...)                         \
  template <class... Rest>                      \
  inline float name##f(float x, Rest... rest) { \
    return __builtin_##name##f(x, rest...);     \
  }                                             \
  template <class... Rest>                      \
  inline double name(double x, Rest... rest) {  \
    return __builtin_##name(x, rest...);        \
  }
// clang-format off
MATH(ceil) MATH(cos) MATH(exp) MATH(exp2) MATH(expm1) MATH(floor) MATH(fma) MATH(fmod) MATH(log)
MATH(log1p) MATH(log2) MATH(pow) MATH(rint) MATH(round) MATH(sin) MATH(sqrt) MATH(tanh) MATH(trunc)
    // clang-format on

    namespace warpline {
  constexpr int kWarpSize = WARP_SIZE;

  DEVICE int thread_index() { return threadIdx.x; }
  DEVICE int block_threads() { return blockDim.x; }
  DEVICE int block_index() { return blockIdx.x; }
  DEVICE int block_count() { return gridDim.x; }
  DEVICE u64 wide_block_index() { return u64(blockIdx.y) * gridDim.x + blockIdx.x; }
  DEVICE void* shared_memory() { return services->shared_memory(); }

  DEVICE int leading_zeros(u64 x) { return x ? __builtin_clzll(x) : 64; }
  DEVICE int trailing_zeros(u32 x) { return x ? __builtin_ctz(x) : 32; }
  DEVICE int count_ones(u64 x) { return __builtin_popcountll(x); }
  DEVICE u64 reverse_bits(u64 x) {
    u64 reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
  }
  DEVICE u32 funnel_shift(u32 low, u32 high, int bits) { return (u64(high) << 32 | low) >> bits; }
  DEVICE void copy_bytes(void* to, const void* from, int bytes) {
    __builtin_memcpy(to, from, bytes);
  }

  DEVICE void sync_block() { services->sync_block(false); }
  DEVICE bool sync_block_or(bool vote) { return services->sync_block(vote); }
  DEVICE u32 sync_block_count(bool vote) { return services->sync_block(vote); }
  DEVICE void sync_roles() { services->sync_block(false); }
  DEVICE void sync_warp() { services->meet_warp(0); }
  DEVICE u32 shuffle_word(u32 word, int lane) {
    return services->meet_warp(word)[u32(lane) % kWarpSize];
  }
  DEVICE u32 shuffle_word_xor(u32 word, int bits) { return shuffle_word(word, threadIdx.x ^ bits); }
  DEVICE u32 uniform(u32 word) { return shuffle_word(word, 0); }
  DEVICE bool warp_all(bool vote) {
    const u32* const votes = services->meet_warp(vote);
    for (int lane = 0; lane < kWarpSize; lane++) vote &= votes[lane];
    return vote;
  }

  DEVICE u64 ballot(bool vote) {
    const u32* const votes = services->meet_warp(vote);
    u64 lanes = 0;
    for (int lane = 0; lane < kWarpSize; lane++) lanes |= u64(votes[lane]) << lane;
    return lanes;
  }

  constexpr bool kHasRedux = kWarpSize == 32;
  DEVICE u32 redux_min(u32 word) {
    const u32* const words = services->meet_warp(word);
    for (int lane = 0; lane < kWarpSize; lane++) word = words[lane] < word ? words[lane] : word;
    return word;
  }

  DEVICE u32 redux_add(u32 word) {
    const u32* const words = services->meet_warp(word);
    u32 sum = 0;
    for (int lane = 0; lane < kWarpSize; lane++) sum += words[lane];
    return sum;
  }

  DEVICE u64 match_any(u32 byte) {
    const u32* const bytes = services->meet_warp(byte);
    u64 lanes = 0;
    for (int lane = 0; lane < kWarpSize; lane++) lanes |= u64(u8(bytes[lane]) == u8(byte)) << lane;
    return lanes;
  }

  template <class Word>
  DEVICE Word load_relaxed(const Word* from) {
    services->poll(from);
    return *static_cast<const volatile Word*>(from);
  }
  template <class Word, class Value>
  DEVICE void store_relaxed(Word * to, Value word) {
    services->post();
    *to = word;
  }

  // A thread is never interrupted, except where it says so: between looking and acting.
  struct SharedAddress {
    SharedAddress(u32* word = nullptr) : word(word) {}
    void increment(u32 bytes_on) const { word[bytes_on / 4]++; }
    u32* word;
  };
  DEVICE u32 load_shared_relaxed(const u32* from) { return *from; }
  template <class T>
  DEVICE T atomic_cas(T * at, T expected, T word) {
    services->give_way();
    return *at == expected ? (*at = word, expected) : *at;
  }
  DEVICE u32 atomic_exchange(u32 * at, u32 word) { return __atomic_exchange_n(at, word, 0); }
  DEVICE void atomic_add(u32 * to, u32 amount) { *to += amount; }
  DEVICE void atomic_add(u64 * to, u64 amount) { *to += amount; }
  template <class T>
  DEVICE T atomic_fetch_add(T * to, T amount) {
    services->give_way();
    return (*to += amount) - amount;
  }
  DEVICE void atomic_max(u32 * to, u32 least) { *to = *to < least ? least : *to; }
  DEVICE void atomic_max(u64 * to, u64 least) { *to = *to < least ? least : *to; }
  DEVICE void atomic_inc(u32 * to, u32 period) {
    services->post();
    *to = (*to + 1) % period;
  }
  DEVICE void fence_for_device() {}
  DEVICE void fence_for_host() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

  template <class T>
  DEVICE T* as_global(T * pointer) {
    return pointer;
  }

  template <class T>
  DEVICE T in_register(T value) {
    return value;
  }

  // The host would let a misaligned access pass.
  template <class T>
  DEVICE T load_global(const T* from) {
    if (u64(from) % alignof(T)) services->trap();
    return *from;
  }

  DEVICE void prefetch(const void* at) { *static_cast<const volatile u8*>(at); }

  DEVICE void add_global(u64 * to, u64 amount) { *to += amount; }
  template <class T>
  DEVICE T load_streaming(const T* from) {
    return load_global(from);
  }
  template <class T>
  DEVICE void store_global(T * to, T value) {
    if (u64(to) % alignof(T)) services->trap();
    *to = value;
  }

  template <class T>
  DEVICE void store_streaming(T * to, T value) {
    store_global(to, value);
  }

  template <class Float>
  DEVICE Float add_unfused(Float x, Float y) {
    return x + y;
  }

  DEVICE f32 to_f32(f16 x) { return __builtin_bit_cast(_Float16, x); }
  DEVICE f16 to_f16(f32 x) { return __builtin_bit_cast(f16, static_cast<_Float16>(x)); }

  // Launches never overlap here.
  DEVICE void let_next_kernel_start() {}
  DEVICE void await_previous_kernel() {}

  DEVICE void copy_async(Vector * to, const Vector* from) { services->copy_async(to, from); }
  DEVICE void commit_copies() { services->commit_copies(); }
  template <int kPending>
  DEVICE void await_copies() {
    services->await_copies(kPending);
  }

  DEVICE void mbarrier_init(u64 * mbarrier) { *mbarrier = 0; }
  DEVICE void tma_fence() {}
  template <bool>
  DEVICE void tma_load(void* to, const void* from, int bytes, u64* mbarrier) {
    services->bulk_load(to, from, bytes, mbarrier);
  }
  DEVICE void mbarrier_wait(u64 * mbarrier, u32 use) { services->bulk_wait(mbarrier, use); }

}  // namespace warpline

// Calls a kernel with the driver's list of pointers to its arguments.
template <class T>
T argument(const void* from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}
template <class... Parameters>
struct Call {
  Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
};
template <class... Parameters>
void enter(void (*kernel)(Parameters...), void** arguments) {
  // Braces evaluate from left to right.
  Call<Parameters...>{kernel, argument<Parameters>(*arguments++)...};
}
template <class... Parameters>
constexpr auto parameter_bytes(void (*)(Parameters...)) {
  struct List {
    unsigned bytes[sizeof...(Parameters) + 1];
  };
  return List{{sizeof(Parameters)...}};
}
#define ENTRY(name)                                              \
  EXPORTED const auto parameters_##name = parameter_bytes(name); \
  EXPORTED void enter_##name(void** arguments) { enter(name, arguments); }
