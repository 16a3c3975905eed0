// The two kernels that come before each cold sample.

using u64 = unsigned long long;

// Pushes everything else out of L2.
extern "C" __global__ void overwrite(u64* words, u64 count) {
  const u64 threads = u64(gridDim.x) * blockDim.x;
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < count; at += threads)
    words[at] = at;
}

// Holds the stream until the host releases it. It gives up after about a second, so that work which
// waits for the stream is slow to measure but does not hang.
extern "C" __global__ void block(const volatile unsigned* released) {
  const long long start = clock64();
  while (!*released && clock64() - start < 1ll << 31) {
  }
}
