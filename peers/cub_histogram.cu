// CUB's histograms, with 32-bit lengths.
#include <climits>
#include <cstdint>
#include <cub/device/device_histogram.cuh>
#include <type_traits>

// Mirrors `Call` in the suite's `histogram/peer.rs`, and the workspace after it.
struct HistogramCall {
  const void* samples;
  // Of the samples' type. Null for even bins from zero to `high`.
  const void* edges;
  void* counts;
  uint64_t row_length, rows, stride, bins;
  double high;
  void* scratch;
  size_t scratch_bytes;
  void* stream;
};

template <class Sample, class Count, int kChannels, int kCounted>
int histogram(HistogramCall& call) {
  using Histogram = cub::DeviceHistogram;
  // The upper bound of a narrow type's whole range needs a wider one.
  using Bound = std::conditional_t<sizeof(Sample) < 4, int, Sample>;
  if (call.rows * call.stride > INT_MAX) return cudaErrorNotSupported;

  cuda::std::array<Count*, kCounted> counts;
  cuda::std::array<int, kCounted> levels;
  cuda::std::array<const Sample*, kCounted> edges;
  cuda::std::array<Bound, kCounted> low, high;
  for (int channel = 0; channel < kCounted; channel++) {
    counts[channel] = static_cast<Count*>(call.counts) + channel * call.bins;
    levels[channel] = call.bins + 1;
    edges[channel] = static_cast<const Sample*>(call.edges);
    low[channel] = 0, high[channel] = call.high;
  }
  const auto samples = static_cast<const Sample*>(call.samples);
  const int length = call.row_length, rows = call.rows;
  const size_t stride_bytes = call.stride * sizeof(Sample);
  const auto stream = static_cast<cudaStream_t>(call.stream);
  if (call.edges) {
    return Histogram::MultiHistogramRange<kChannels, kCounted>(call.scratch, call.scratch_bytes,
                                                               samples, counts, levels, edges,
                                                               length, rows, stride_bytes, stream);
  }
  return Histogram::MultiHistogramEven<kChannels, kCounted>(call.scratch, call.scratch_bytes,
                                                            samples, counts, levels, low, high,
                                                            length, rows, stride_bytes, stream);
}

#define EXPORT(name, ...)                                                                       \
  extern "C" __attribute__((visibility("default"))) int histogram_##name(HistogramCall* call) { \
    return histogram<__VA_ARGS__>(*call);                                                       \
  }
#define EXPORT_BOTH_PIXELS(name, Sample)         \
  EXPORT(name##_u32_4_3, Sample, unsigned, 4, 3) \
  EXPORT(name##_u32_1_1, Sample, unsigned, 1, 1)

EXPORT_BOTH_PIXELS(u8, uint8_t)
EXPORT_BOTH_PIXELS(i16, int16_t)
EXPORT_BOTH_PIXELS(i32, int32_t)
EXPORT_BOTH_PIXELS(f32, float)
EXPORT_BOTH_PIXELS(f64, double)
EXPORT(i8_u32_4_3, int8_t, unsigned, 4, 3)
EXPORT(i64_u32_4_3, int64_t, unsigned, 4, 3)
EXPORT(i16_u64_4_3, int16_t, unsigned long long, 4, 3)
EXPORT(f32_u64_4_3, float, unsigned long long, 4, 3)
