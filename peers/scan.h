// The C interface through which the benchmarks call a peer's scan, and the cases they ask for.
#pragma once
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

// Mirrors `Call` in the program's `suite/scan/peer.rs`.
struct ScanCall {
  const void* input;
  void* output;
  const int32_t* keys;  // null unless the scan is by key
  const void* init;     // on the host; null unless the scan is exclusive
  uint64_t length;
  void* scratch;  // null asks for `scratch_bytes` and scans nothing
  size_t scratch_bytes;
  void* stream;
};

template <class T>
struct Pair {
  T x, y;
  ANYWHERE Pair operator+(Pair r) const { return {x + r.x, y + r.y}; }
};

// Composes two maps `t -> x * t + y`.
struct Compose {
  template <class T>
  ANYWHERE Pair<T> operator()(Pair<T> l, Pair<T> r) const {
    return {l.x * r.x, l.y * r.x + r.y};
  }
};

// Exports `scan_<operator>_<input>_<output>`, which returns 0 on success. The peer defines `Plus`,
// `Maximum` and `scan<Input, Output, Operator, kHasKeyedForm>`.
#define EXPORT_SCAN(name, ...)                                                        \
  extern "C" __attribute__((visibility("default"))) int scan_##name(ScanCall* call) { \
    return scan<__VA_ARGS__>(*call);                                                  \
  }

#define EXPORT_SCANS                                                        \
  EXPORT_SCAN(sum_i8_i8, int8_t, int8_t, Plus, true)                        \
  EXPORT_SCAN(sum_u8_u8, uint8_t, uint8_t, Plus, true)                      \
  EXPORT_SCAN(sum_i32_i32, int32_t, int32_t, Plus, true)                    \
  EXPORT_SCAN(sum_i64_i64, int64_t, int64_t, Plus, true)                    \
  EXPORT_SCAN(sum_f32_f32, float, float, Plus, true)                        \
  EXPORT_SCAN(sum_f64_f64, double, double, Plus, true)                      \
  EXPORT_SCAN(sum_f32x2_f32x2, Pair<float>, Pair<float>, Plus, true)        \
  EXPORT_SCAN(sum_f64x2_f64x2, Pair<double>, Pair<double>, Plus, true)      \
  EXPORT_SCAN(sum_u8_u32, uint8_t, uint32_t, Plus, false)                   \
  EXPORT_SCAN(sum_i32_i64, int32_t, int64_t, Plus, false)                   \
  EXPORT_SCAN(max_i32_i32, int32_t, int32_t, Maximum, false)                \
  EXPORT_SCAN(max_f32_f32, float, float, Maximum, false)                    \
  EXPORT_SCAN(affine_f32x2_f32x2, Pair<float>, Pair<float>, Compose, false) \
  EXPORT_SCAN(affine_f64x2_f64x2, Pair<double>, Pair<double>, Compose, false)
