// The twin of `generate.rs`. The host defines ITEM.

using u64 = unsigned long long;
using Item = ITEM;
constexpr bool kIsInteger = Item(0.5) == 0;

enum Kind : u64 { kUniform, kEntropy, kNormal, kZipf, kAscending, kKeyRuns };

struct Distribution {
  Kind kind;
  double low, width, shape, last;
  u64 fine_bits;
};

struct Recipe {
  Distribution parts[4];
  u64 ends[4];
  u64 part_count, is_shuffled, seed, length;
};

__device__ inline u64 scramble(u64 seed, u64 at) {
  u64 z = seed + (at + 1) * 0x9e3779b97f4a7c15ull;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

__device__ inline double unit(u64 bits) { return (bits >> 11) * 0x1p-53; }

__device__ inline u64 shuffled(u64 seed, u64 at, u64 length) {
  int half = 1;
  while ((length - 1) >> half >> half) half++;
  const u64 mask = (1ull << half) - 1;
  do {
    for (u64 round = 0; round < 4; round++)
      at =
          (at & mask) << half | ((at >> half ^ scramble(scramble(seed, ~round), at & mask)) & mask);
  } while (at >= length);
  return at;
}

__device__ inline Item number(double x) { return Item(kIsInteger ? floor(x) : x); }

template <class To, class From>
__device__ inline To recast(From from) {
  To to = 0;
  memcpy(&to, &from, sizeof(Item));
  return to;
}

__device__ inline Item draw(Distribution d, u64 seed, u64 at, u64 length) {
  const auto within = [&](double share) {
    const double x = d.low + share * d.width;
    return x < d.last ? number(x) : number(d.last);
  };
  const auto bits = [&](u64 k) { return scramble(k ? scramble(seed, ~k) : seed, at); };
  const auto nth = [&](u64 k) { return unit(bits(k)); };
  const auto uniform = [&](u64 bits) {
    return recast<u64>(within(unit(bits))) | (bits & d.fine_bits);
  };
  switch (d.kind) {
    case kEntropy: {
      u64 word = uniform(d.shape == 0 ? scramble(seed, 0) : bits(0));
      for (u64 k = 1; k < u64(d.shape); k++) word &= uniform(bits(k));
      return recast<Item>(word);
    }
    case kNormal: {
      double sum = 0;
      for (u64 k = 0; k < 12; k++) sum += nth(k);
      return within(sum / 12);
    }
    case kZipf: {
      double rank = 1, root = d.shape + 1;
      for (u64 bits = scramble(seed, at), k = 0; k < 32; k++, bits >>= 1) {
        root = sqrt(root);
        if (bits & 1) rank *= root;
      }
      return within((rank - 1) / d.shape);
    }
    case kAscending:
      return within((double(at) + nth(0)) / double(length));
    case kKeyRuns: {
      const u64 period = u64(d.shape) + 1,
                first_run = 1 + u64(unit(scramble(seed, at / period)) * d.shape);
      return number(d.low +
                    double((2 * (at / period) + (at % period >= first_run)) % u64(d.width)));
    }
    default:
      return recast<Item>(uniform(bits(0)));
  }
}

extern "C" __global__ void generate(Item* items, Recipe recipe) {
  const u64 threads = u64(gridDim.x) * blockDim.x;
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < recipe.length; at += threads) {
    u64 part = at % recipe.part_count;
    if (recipe.is_shuffled) {
      const u64 rank = shuffled(recipe.seed, at, recipe.length);
      for (part = 0; rank >= recipe.ends[part];) part++;
    }
    items[at] = draw(recipe.parts[part], recipe.seed, at, recipe.length);
  }
}
