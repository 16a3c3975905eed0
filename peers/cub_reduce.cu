// CUB's reductions, with 32-bit lengths.
#include <cstdint>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

// Mirrors `Call` in the suite's `reduce.rs`, and the workspace after it.
struct ReduceCall {
  const void* input;
  void* output;
  const int32_t* offsets;  // of the rows, and of the end
  uint64_t rows, length;
  void* scratch;
  size_t scratch_bytes;
  void* stream;
};

template <class Input, class Output>
int sum(ReduceCall& call) {
  const auto input = static_cast<const Input*>(call.input);
  const auto output = static_cast<Output*>(call.output);
  const auto stream = static_cast<cudaStream_t>(call.stream);
  if (call.rows == 1) {
    return cub::DeviceReduce::Sum(call.scratch, call.scratch_bytes, input, output, int(call.length),
                                  stream);
  }
  return cub::DeviceSegmentedReduce::Sum(call.scratch, call.scratch_bytes, input, output,
                                         int(call.rows), call.offsets, call.offsets + 1, stream);
}

// The greatest item goes after its index.
template <class Input, class>
int arg_max(ReduceCall& call) {
  if (call.rows != 1) return cudaErrorNotSupported;
  const auto index = static_cast<int64_t*>(call.output);
  return cub::DeviceReduce::ArgMax(call.scratch, call.scratch_bytes,
                                   static_cast<const Input*>(call.input),
                                   reinterpret_cast<Input*>(index + 1), index, int(call.length),
                                   static_cast<cudaStream_t>(call.stream));
}

#define EXPORT(function, name, ...)                                                 \
  extern "C" __attribute__((visibility("default"))) int reduce_##function##_##name( \
      ReduceCall* call) {                                                           \
    return function<__VA_ARGS__>(*call);                                            \
  }

EXPORT(sum, U8, uint8_t, uint32_t)
EXPORT(sum, U32, uint32_t, uint32_t)
EXPORT(sum, F32, float, float)
EXPORT(sum, F64, double, double)
EXPORT(arg_max, F32, float, int64_t)
