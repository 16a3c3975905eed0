// FlashInfer's top-k and sampling, over rows of `float`s.
#include <flashinfer/sampling.cuh>

#include "arrays.cuh"

namespace sampling = flashinfer::sampling;

// For the states of rows that blocks share, which start as zeros, or for a softmax's partial sums.
constexpr size_t kWorkspaceBytes = 1 << 20;

static int top_k(ArrayCall& call, bool is_stable) {
  call.scratch_bytes = kWorkspaceBytes;
  if (is_stable && call.k > 2048) return cudaErrorNotSupported;
  if (!call.scratch) return call.length() / call.rows > 1 << 20 ? cudaErrorNotSupported : 0;
  return sampling::TopKDispatch(const_cast<float*>(call.input<float>(0)), call.output<int32_t>(1),
                                call.output<float>(0), call.rows, call.k, call.length() / call.rows,
                                static_cast<sampling::RadixRowState*>(call.scratch), is_stable,
                                is_stable, sampling::TopKTieBreak::None, call.stream);
}

EXPORT(flashinfer_top_k) { return top_k(call, false); }
EXPORT(flashinfer_top_k_stable) { return top_k(call, true); }

// It draws its own random numbers. The share is the benchmark's.
EXPORT(flashinfer_sample) {
  constexpr float kTopP = 0.9f;
  const uint32_t rows = call.rows, length = call.length() / rows;
  call.scratch_bytes = kWorkspaceBytes + call.length() * sizeof(float) + rows;
  if (!call.scratch) return 0;
  float* const weights = static_cast<float*>(call.scratch) + kWorkspaceBytes / sizeof(float);
  bool* const is_valid = reinterpret_cast<bool*>(weights + call.length());
  int32_t* const tokens = call.output<int32_t>(0);
  const int status = sampling::OnlineSoftmax<float>(const_cast<float*>(call.input<float>(0)),
                                                    weights, rows, length, nullptr, 1, call.scratch,
                                                    kWorkspaceBytes, true, call.stream);
  if (status) return status;
  if (call.k == 0) {
    return sampling::TopPSamplingFromProb<float, int32_t>(weights, tokens, is_valid, nullptr,
                                                          nullptr, rows, kTopP, length, false,
                                                          nullptr, 1, nullptr, 0, call.stream);
  }
  return sampling::TopKTopPSamplingFromProb<float, int32_t>(
      weights, nullptr, nullptr, tokens, is_valid, nullptr, rows, call.k, kTopP, length, false,
      nullptr, 1, nullptr, 0, call.stream);
}

extern "C" __attribute__((visibility("default"))) const char* peer_name() {
  return "FlashInfer " VERSION;
}
