// Every difference between vendors, and all assembly.
#pragma once
#include "types.cuh"

namespace warpline {

// A user's own are kept by `macros/push.cuh`.
#undef DEVICE
#undef DEVICE_OUTLINED
#undef KERNEL
#undef OFFSET_OF
#undef PRAGMA
#undef UNROLL
#undef UNROLL_IF

#define DEVICE __device__ inline __attribute__((always_inline))
#define DEVICE_OUTLINED __device__ inline __attribute__((noinline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll)
// Leaves a loop rolled where copies of its body would only slow the compiler down.
#define UNROLL_IF(condition) PRAGMA(unroll 1 + 63 * (condition))

#ifdef __GFX9__
constexpr int kWarpSize = 64;
#else
constexpr int kWarpSize = 32;
#endif

DEVICE int thread_index() { return threadIdx.x; }
DEVICE int block_threads() { return blockDim.x; }
DEVICE int block_index() { return blockIdx.x; }
DEVICE int block_count() { return gridDim.x; }
// For `Grid::at_least`.
DEVICE u64 wide_block_index() { return u64(blockIdx.y) * gridDim.x + blockIdx.x; }

// The launch's dynamic shared memory.
DEVICE void* shared_memory() {
  extern __shared__ __attribute__((aligned(128))) u8 dynamic_shared[];
  return dynamic_shared;
}

DEVICE int leading_zeros(u64 x) { return __clzll(x); }
DEVICE int trailing_zeros(u32 x) { return __clz(__brev(x)); }
DEVICE int count_ones(u64 x) { return __popcll(x); }
DEVICE u64 reverse_bits(u64 x) { return __brevll(x); }

// Relaxed atomics, within the block and across the device.
template <class T>
DEVICE T atomic_cas(T* at, T expected, T word) {
  return atomicCAS(at, expected, word);
}
DEVICE u32 atomic_exchange(u32* at, u32 word) { return atomicExch(at, word); }
DEVICE void atomic_add(u32* to, u32 amount) { atomicAdd(to, amount); }
DEVICE void atomic_add(u64* to, u64 amount) { atomicAdd(to, amount); }
template <class T>
DEVICE T atomic_fetch_add(T* to, T amount) {
  return atomicAdd(to, amount);
}
DEVICE void atomic_max(u32* to, u32 least) { atomicMax(to, least); }
DEVICE void atomic_max(u64* to, u64 least) { atomicMax(to, least); }

// Adds one, modulo `period`.
DEVICE void atomic_inc(u32* to, u32 period) { atomicInc(to, period - 1); }

DEVICE void sync_block() { __syncthreads(); }
// Each is a `sync_block` that also takes a vote.
DEVICE bool sync_block_or(bool vote) { return __syncthreads_or(vote); }
DEVICE u32 sync_block_count(bool vote) { return __syncthreads_count(vote); }
DEVICE void fence_for_device() { __threadfence(); }
DEVICE void fence_for_host() { __threadfence_system(); }

#ifdef __HIP__  // ----------------------------------------------------------------------------- AMD

#define KERNEL(threads, blocks_per_sm) extern "C" __global__ __launch_bounds__(threads) void
#define OFFSET_OF __builtin_offsetof

DEVICE void copy_bytes(void* to, const void* from, int bytes) { __builtin_memcpy(to, from, bytes); }

// The hardware counts arriving warps, so they may come from different call sites.
DEVICE void sync_roles() { __syncthreads(); }

// Lanes run in step, so only the compiler needs to be held back.
DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

DEVICE u32 shuffle_word(u32 word, int lane) { return __builtin_amdgcn_ds_bpermute(lane * 4, word); }
DEVICE u32 shuffle_word_xor(u32 word, int bits) { return __shfl_xor(word, bits); }
// A word that all lanes share, in a form that tells the compiler so.
DEVICE u32 uniform(u32 word) { return __builtin_amdgcn_readfirstlane(word); }
DEVICE bool warp_all(bool vote) { return __all(vote); }
DEVICE u64 ballot(bool vote) { return __ballot(vote); }
DEVICE u32 funnel_shift(u32 low, u32 high, int bits) {
  return __builtin_amdgcn_alignbit(high, low, bits);
}

// The lanes that bring the same byte as this one.
DEVICE u64 match_any(u32 byte) {
  u64 lanes = ~0ull >> (64 - kWarpSize);
  UNROLL
  for (int bit = 0; bit < 8; bit++) lanes &= __ballot(byte >> bit & 1) ^ (u64(byte >> bit & 1) - 1);
  return lanes;
}

// Newer compilers deprecate HIP's own atomics, and older ones have no others.
#if __has_builtin(__scoped_atomic_load_n)
#define RELAXED(action, scope, hip_scope, ...) \
  __scoped_atomic_##action##_n(__VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_##scope)
#else
#define RELAXED(action, scope, hip_scope, ...) \
  __hip_atomic_##action(__VA_ARGS__, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##hip_scope)
#endif

template <class Word>
DEVICE Word load_relaxed(const Word* from) {
  return RELAXED(load, DEVICE, AGENT, from);
}
template <class Word, class Value>
DEVICE void store_relaxed(Word* to, Value word) {
  RELAXED(store, DEVICE, AGENT, to, Word(word));
}
DEVICE u32 load_shared_relaxed(const u32* from) { return RELAXED(load, WRKGRP, WORKGROUP, from); }
#undef RELAXED

// Through a pointer that was made from a number, whose kind of memory the compiler cannot know.
template <class T>
DEVICE T load_global(const T* from) {
  return *from;
}
template <class T>
DEVICE void store_global(T* to, T value) {
  *to = value;
}

// The same for a pointer that was loaded, and is then used like any other.
template <class T>
DEVICE T* as_global(T* pointer) {
  return pointer;
}

DEVICE void prefetch(const void*) {}

// `atomic_add` to global memory, with no answer to send back.
DEVICE void add_global(u64* to, u64 amount) { atomicAdd(to, amount); }

// For memory that will not be used again soon, and so should leave the caches first.
DEVICE Vector load_streaming(const Vector* from) {
  Vector vector;
  UNROLL
  for (int k = 0; k < 4; k++) vector.word[k] = __builtin_nontemporal_load(from->word + k);
  return vector;
}

template <class T>
DEVICE T load_streaming(const T* from) {
  return *from;
}
template <class T>
DEVICE void store_streaming(T* to, T value) {
  *to = value;
}

template <class T>
DEVICE T in_register(T value) {
  return value;
}

// A place in shared memory, from which words are counted up atomically.
class SharedAddress {
 public:
  SharedAddress() = default;
  DEVICE explicit SharedAddress(u32* word) : word_(word) {}
  DEVICE void increment(u32 bytes_on) const { atomicAdd(word_ + bytes_on / 4, 1); }

 private:
  u32* word_;
};

// A sum that the compiler does not fuse with a product, whatever its options.
template <class Float>
DEVICE Float add_unfused(Float x, Float y) {
#pragma clang fp contract(off)
  return x + y;
}

DEVICE f32 to_f32(f16 x) { return __builtin_bit_cast(_Float16, x); }
DEVICE f16 to_f16(f32 x) {
  // Keeps `x` from being fused with the conversion, which would round once instead of twice.
  asm("" : "+v"(x));
  return __builtin_bit_cast(f16, static_cast<_Float16>(x));
}

#else  // ----------------------------------------------------------------------------------- NVIDIA

#define KERNEL(threads, blocks_per_sm) \
  extern "C" __global__ __launch_bounds__(threads, blocks_per_sm) void
#define OFFSET_OF(Type, member) __INTADDR__(&static_cast<Type*>(nullptr)->member)

DEVICE void copy_bytes(void* to, const void* from, int bytes) { memcpy(to, from, bytes); }

// Unlike `sync_block`, this lets the block's warps arrive from different call sites.
DEVICE void sync_roles() { asm volatile("barrier.sync 0;" ::: "memory"); }
DEVICE void sync_warp() { __syncwarp(); }

DEVICE u32 shuffle_word(u32 word, int lane) { return __shfl_sync(~0u, word, lane); }
DEVICE u32 shuffle_word_xor(u32 word, int bits) { return __shfl_xor_sync(~0u, word, bits); }
DEVICE u32 uniform(u32 word) { return shuffle_word(word, 0); }
DEVICE bool warp_all(bool vote) { return __all_sync(~0u, vote); }
DEVICE u64 ballot(bool vote) { return __ballot_sync(~0u, vote); }
DEVICE u32 funnel_shift(u32 low, u32 high, int bits) { return __funnelshift_r(low, high, bits); }

// `match.any` takes a turn for each distinct value, so eight votes are faster. They keep the logic
// unit busy, so a vote is inverted by multiplying, with a -1 that the compiler cannot see through.
DEVICE u64 match_any(u32 byte) {
  u32 below, rest;
  asm("mov.u32 %0, %%lanemask_lt; mov.u32 %1, %%lanemask_ge;" : "=r"(below), "=r"(rest));
  u32 lanes = ~0u;
  UNROLL
  for (int bit = 1; bit < 256; bit *= 2) {
    u32 agreeing;
    asm volatile(
        "{ .reg .pred p;\n"
        "setp.ne.u32 p, %1, 0;\n"
        "vote.sync.ballot.b32 %0, p, -1;\n"
        "@!p mad.lo.s32 %0, %0, %2, %2; }"
        : "=r"(agreeing)
        : "r"(byte & bit), "r"(below | rest));
    lanes &= agreeing;
  }
  return lanes;
}

DEVICE u32 load_relaxed(const u32* from) {
  u32 word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from) : "memory");
  return word;
}
DEVICE void store_relaxed(u32* to, u32 word) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(word) : "memory");
}
DEVICE u64 load_relaxed(const u64* from) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
  return word;
}
DEVICE void store_relaxed(u64* to, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
}

template <class T>
DEVICE T* as_global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// That hint is often lost, and with `__cvta_global_to_generic` NVRTC 13.0 never finishes compiling
// some kernels. So these are assembly. A register has at least 16 bits.
#define GLOBAL_WORD(Word, Register, type, constraint)                                   \
  DEVICE Word load_word(const Word* from) {                                             \
    Register word;                                                                      \
    asm volatile("ld.global." type " %0, [%1];" : "=" constraint(word) : "l"(from));    \
    return word;                                                                        \
  }                                                                                     \
  DEVICE void store_word(Word* to, Word word) {                                         \
    asm volatile("st.global." type " [%0], %1;" ::"l"(to), constraint(Register(word))); \
  }
GLOBAL_WORD(u8, u16, "u8", "h")
GLOBAL_WORD(u16, u16, "u16", "h")
GLOBAL_WORD(u32, u32, "u32", "r")
GLOBAL_WORD(u64, u64, "u64", "l")
#undef GLOBAL_WORD

DEVICE Vector load_word(const Vector* from) {
  Vector v;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])
               : "l"(from));
  return v;
}
DEVICE void store_word(Vector* to, Vector v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.word[0]), "r"(v.word[1]),
               "r"(v.word[2]), "r"(v.word[3]));
}

template <class T, class Word = WordOf<alignof(T)> >
DEVICE T load_global(const T* from) {
  Word words[sizeof(T) / sizeof(Word)];
  UNROLL
  for (u32 k = 0; k < sizeof(T) / sizeof(Word); k++)
    words[k] = load_word(reinterpret_cast<const Word*>(from) + k);
  T value;
  copy_bytes(&value, words, sizeof value);
  return value;
}
template <class T, class Word = WordOf<alignof(T)> >
DEVICE void store_global(T* to, T value) {
  Word words[sizeof(T) / sizeof(Word)];
  copy_bytes(words, &value, sizeof value);
  UNROLL
  for (u32 k = 0; k < sizeof(T) / sizeof(Word); k++)
    store_word(reinterpret_cast<Word*>(to) + k, words[k]);
}

// Asks L2 for the line at a valid address, and waits for nothing.
DEVICE void prefetch(const void* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// In a kernel that has a fence, the compiler would ask for an answer.
DEVICE void add_global(u64* to, u64 amount) {
  asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(to), "l"(amount) : "memory");
}

DEVICE Vector load_streaming(const Vector* from) {
  Vector v;
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])
               : "l"(from));
  return v;
}

template <class T>
DEVICE T load_streaming(const T* from) {
  if constexpr (sizeof(T) == alignof(T) && (sizeof(T) == 4 || sizeof(T) == 8)) {
    const auto word = __ldcs(reinterpret_cast<const WordOf<sizeof(T)>*>(from));
    T value;
    copy_bytes(&value, &word, sizeof value);
    return value;
  } else {
    return *from;
  }
}

template <class T>
DEVICE void store_streaming(T* to, T value) {
  if constexpr (sizeof(T) == alignof(T) && (sizeof(T) == 4 || sizeof(T) == 8)) {
    WordOf<sizeof(T)> word;
    copy_bytes(&word, &value, sizeof word);
    __stcs(reinterpret_cast<decltype(word)*>(to), word);
  } else {
    *to = value;
  }
}

DEVICE u32 shared_address(const void* at) { return __cvta_generic_to_shared(at); }

// A number, or a pointer to shared memory, that the compiler must keep. It would derive either anew
// in each branch that uses it.
DEVICE u32 in_register(u32 number) {
  asm("" : "+r"(number));
  return number;
}
template <class T>
DEVICE T* in_register(T* shared) {
  return static_cast<T*>(__cvta_shared_to_generic(in_register(shared_address(shared))));
}

class SharedAddress {
 public:
  SharedAddress() = default;
  DEVICE explicit SharedAddress(u32* word) : address_(in_register(shared_address(word))) {}
  DEVICE void increment(u32 bytes_on) const {
    asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(address_ + bytes_on));
  }

 private:
  u32 address_;
};

DEVICE u32 load_shared_relaxed(const u32* from) {
  u32 word;
  asm volatile("ld.relaxed.cta.shared.u32 %0, [%1];" : "=r"(word) : "r"(shared_address(from)));
  return word;
}

DEVICE f32 add_unfused(f32 x, f32 y) { return __fadd_rn(x, y); }
DEVICE f64 add_unfused(f64 x, f64 y) { return __dadd_rn(x, y); }

DEVICE f32 to_f32(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}
DEVICE f16 to_f16(f32 x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  return narrow;
}

#endif

// The least or the sum of a warp's words in one instruction, from Ampere on.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr bool kHasRedux = true;
DEVICE u32 redux_min(u32 word) { return __reduce_min_sync(~0u, word); }
DEVICE u32 redux_add(u32 word) { return __reduce_add_sync(~0u, word); }
#else
constexpr bool kHasRedux = false;
// Named only in discarded branches.
__device__ u32 redux_min(u32 word);
__device__ u32 redux_add(u32 word);
#endif

// `cp.async`, from Ampere on: copies to shared memory that need no registers. A thread commits its
// copies in groups, which it waits for in order.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

// With a hint for L2, NVRTC 13.0 makes an illegal instruction of this in some kernels.
DEVICE void copy_async(Vector* to, const Vector* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Waits for all of this thread's groups but the newest `kPending`.
template <int kPending>
DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

#else

// Named only in discarded branches.
__device__ void copy_async(Vector* to, const Vector* from);
__device__ void commit_copies();
template <int>
__device__ void await_copies();

#endif

// Bulk copies by the Tensor Memory Accelerator (TMA), from Hopper on. An mbarrier is a word in
// shared memory whose phase flips each time a copy arrives.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

DEVICE void mbarrier_init(u64* mbarrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(mbarrier)) : "memory");
}

// Orders this thread's earlier accesses to shared memory before later bulk copies.
DEVICE void tma_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// On sm_120 a copy to the cluster's window becomes a call into the driver, which sets gigabytes
// aside for it. The block's own window needs a newer compiler than Hopper does.
#if __CUDA_ARCH__ >= 1000
#define BULK_COPY "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes"
#else
#define BULK_COPY "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
#endif

DEVICE u64 evict_first() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return policy;
}

// Both addresses and the size, which is not zero, are multiples of 16. With `kLeavesFirst`, L2
// drops these lines before others.
template <bool kLeavesFirst>
DEVICE void tma_load(void* to, const void* from, int bytes, u64* mbarrier) {
  const u32 barrier = shared_address(mbarrier);
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
  if constexpr (kLeavesFirst) {
    asm volatile(BULK_COPY ".L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(to)),
                 "l"(from), "r"(bytes), "r"(barrier), "l"(evict_first())
                 : "memory");
  } else {
    asm volatile(BULK_COPY " [%0], [%1], %2, [%3];" ::"r"(shared_address(to)), "l"(from),
                 "r"(bytes), "r"(barrier)
                 : "memory");
  }
}

// Waits for the copy that is number `use` of those that name this barrier.
DEVICE void mbarrier_wait(u64* mbarrier, u32 use) {
  u32 done;
  do {
    asm volatile(
        "{ .reg .pred p;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(shared_address(mbarrier)), "r"(use % 2)
        : "memory");
  } while (!done);
}

// The two halves of a programmatic dependent launch. The second also makes the earlier kernel's
// writes visible.
DEVICE void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
DEVICE void await_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

#else

DEVICE void let_next_kernel_start() {}
DEVICE void await_previous_kernel() {}

// Named only in discarded branches.
__device__ void mbarrier_init(u64* mbarrier);
__device__ void tma_fence();
template <bool>
__device__ void tma_load(void* to, const void* from, int bytes, u64* mbarrier);
__device__ void mbarrier_wait(u64* mbarrier, u32 use);

#endif

}  // namespace warpline
