// Kernels that take a known time, and kernels that go wrong.

__device__ inline unsigned long long ticks() {
#ifdef __CUDA_ARCH__
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
  return wall_clock64();
#endif
}

// The emulator holds back a kernel that is given host memory, as if it were still running.
extern "C" __global__ void nap(unsigned long long duration, const void* host_memory) {
  for (const auto start = ticks(); ticks() - start < duration;) {
  }
}

extern "C" __global__ void fault() {
#ifdef __HIP__
  __builtin_trap();
#else
  __trap();
#endif
}
