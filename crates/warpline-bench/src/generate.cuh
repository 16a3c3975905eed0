// The twins of the generators in `generate.rs`, which defines `Item` ahead of this file.

using u64 = unsigned long long;

struct Parameters {
  double values[2][2];
};

__device__ double unit(u64 seed, u64 at) {
  u64 z = seed + (at + 1) * 0x9e3779b97f4a7c15ull;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

template <class Make>
__device__ void fill(Item* items, u64 count, Make make) {
  const u64 threads = u64(gridDim.x) * blockDim.x;
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < count; at += threads)
    items[at] = make(at);
}

extern "C" __global__ void uniform(Item* items, u64 count, u64 seed, Parameters parameters) {
  fill(items, count, [&](u64 at) {
    const auto [low, width] = parameters.values[at % 2];
    const double x = low + unit(seed, at) * width;
    return Item(Item(0.5) == 0 ? floor(x) : x);
  });
}

extern "C" __global__ void key_runs(Item* keys, u64 count, u64 seed, Parameters parameters) {
  const double longest = parameters.values[0][0];
  const u64 period = u64(longest) + 1;
  fill(keys, count, [&](u64 at) {
    const u64 first_run = 1 + u64(unit(seed, at / period) * longest);
    return Item(2 * (at / period) + (at % period >= first_run));
  });
}
