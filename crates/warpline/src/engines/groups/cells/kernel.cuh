// Sends items to the cells of their groups, through a cache, and then makes results of the cells.
#include "engines/exact_sum/limbs.cuh"
#include "engines/exact_sum/results.cuh"
#include "engines/groups/cells/cache.cuh"
#include "engines/groups/indices.cuh"

namespace warpline {

// A value is `kParts` numbers, and a `Number` has the bits of one.
using config::Arguments, config::Input, config::Number;
using config::kAdds, config::kDepth, config::kIdentity, config::kIsExact, config::kPlanes,
    config::kResultThreads, config::kThreads;

constexpr int kParts = sizeof(Value) / sizeof(Number);
using Term = If<sizeof(Number) == 8, f64, f32>;
// The cache is emptied after so many rounds, in case other cells have become hot.
constexpr u32 kRoundsPerFill = 64;

// A sum, of which shared memory adds only 32 bits in one instruction. That of `f64`s has the three
// digits that one reaches, so that it takes one look in the cache.
struct SumCell {
  using Word = u32;
  static constexpr int kWords = config::kCellBytes / 4, kDigits = kWords == 4 ? 3 : 1;

  static DEVICE SumCell of(u64 low, u64 high = 0) {
    const u64 halves[] = {low, high};
    SumCell cell;
    copy_bytes(cell.words, halves, sizeof cell);
    return cell;
  }

  // What it adds to each of the planes from its own on.
  DEVICE u64 digit(int k) const {
    return words[k] | (k + 2 == kWords ? u64(words[kWords - 1]) << 32 : 0);
  }

  DEVICE SumCell join(SumCell other) const {
    u64 carry = 0;
    UNROLL
    for (int w = 0; w < kWords; w++, carry >>= 32)
      other.words[w] = carry += u64(words[w]) + other.words[w];
    return other;
  }

  DEVICE void update_shared(u32* first, u32 stride) const {
    u32 carry = 0;
    UNROLL
    for (int w = 0; w + 1 < kWords; w++) {
      const u64 amount = u64(words[w]) + carry;
      carry = (amount + atomic_fetch_add(first + w * stride, u32(amount))) >> 32;
    }
    if (const u32 top = words[kWords - 1] + carry) atomic_add(first + (kWords - 1) * stride, top);
  }

  static DEVICE void update(u64* cell, u64 digit) { add_global(cell, digit); }

  u32 words[kWords];
};

// That of any other operator.
struct SwappedCell {
  using Word = u64;
  static constexpr int kWords = 1, kDigits = 1;

  static DEVICE SwappedCell of(u64 bits, u64 = 0) { return {{bits}}; }
  DEVICE u64 digit(int) const { return words[0]; }

  // The operator works number by number, so the compiler drops the others.
  DEVICE SwappedCell join(SwappedCell other) const {
    const auto value = [](SwappedCell cell) {
      return number::bit_cast<Value>(Pack<Number, kParts>{{Number(cell.words[0] ^ kIdentity)}});
    };
    return of(part_of<Number>(config::combine(value(*this), value(other)), 0) ^ kIdentity);
  }

  DEVICE void update_shared(u64* cell, u32) const { update(cell, words[0]); }

  // Most updates of a minimum or a maximum change nothing, and so write nothing.
  static DEVICE void update(u64* cell, u64 bits) {
    const auto joined = [=](u64 seen) { return of(seen).join(of(bits)).words[0]; };
    u64 seen = load_racing(cell);
    for (u64 old = ~seen; old != seen && joined(seen) != seen;)
      old = seen, seen = atomic_cas(cell, old, joined(old));
  }

  u64 words[1];
};

using Cell = If<kAdds, SumCell, SwappedCell>;

// What a finite float adds, and to which plane. It gives each digit less than 2^32.
struct Digits {
  DEVICE explicit Digits(Number bits) {
    const Term term = number::constant<Term>(bits);
    if constexpr (sizeof(Term) == 8) {
      i64 units[2];
      int k = 0;
      LimbsOf<f64>::split(term, [&](int limb, i64 part) { first = limb - k, units[k++] = part; });
      cell = Cell::of(units[0] | u64(units[1]) << 32, units[1] >> 32);
    } else {
      // Scaling by powers of two is exact, and spares the integer unit.
      const u32 top = bits & 0x7c000000;
      first = top >> 26;
      cell = Cell::of(i64(i32(term * number::constant<f32>(0x7f000000 - top) * 0x1p23f)));
    }
  }

  u32 first;
  Cell cell;
};

KERNEL(kThreads, 1)
fill_cells(const Arguments args, ParameterA a, ParameterB b, ParameterC c, const Reporter report,
           const Leaves leaves) {
  Indices indices(args.indices, leaves);
  const Loader<Input, LazyInput> input(args.job.input, leaves);
  const Parameters given = RowParameters{args.job.bindings, {a, b, c}}[0];
  const CellCache<Cell> cache(args.slots, args.copies, args.probes);
  const u32 groups = args.indices.groups;
  // A flag for each plane. Any thread may set one, and all set it alike.
  u8* const used =
      static_cast<u8*>(shared_memory()) + args.slots * (4 + sizeof(Cell) * args.copies);
  const auto send = [&](u32 first, u32 group, Cell bits) {
    if (args.touched) args.touched[group] = 1;
    UNROLL
    for (int k = 0; k < Cell::kDigits; k++) {
      if (bits.digit(k) == 0) continue;
      if (kIsExact) used[first + k] = 1;
      Cell::update(args.cells + ((first + k) * groups + group), bits.digit(k));
    }
  };
  const auto add = [&](u32 plane, u32 group, Cell bits) {
    if (!cache.update(plane * groups + group, plane * args.plane_slots + group, bits))
      send(plane, group, bits);
  };
  const auto spill = [&](u32 cell, Cell bits) { send(cell / groups, cell % groups, bits); };
  const auto add_number = [&](int part, u32 group, Number bits) {
    if constexpr (!kIsExact) return add(part, group, Cell::of(bits ^ kIdentity));
    const Term term = number::constant<Term>(bits);
    if (number::is_finite(term)) {
      const Digits digits(bits);
      // Even a zero touches its group.
      if (Number(2 * bits) || args.touched) add(part * kPlanes + digits.first, group, digits.cell);
      return;
    }
    UNROLL_IF(false)
    for (int plane = term < 0; plane < 2 - (term > 0); plane++)
      add((part + 1) * kPlanes - 2 + plane, group, Cell::of(1));
  };
  for_each_in_block(kIsExact * kParts * kPlanes, [&](u32 plane) { used[plane] = 0; });
  cache.clear();
  sync_block();

  constexpr u32 kRound = kThreads * kDepth;
  UNROLL_IF(false)
  for (u32 start = block_index() * kRound, round = 1; start < indices.length();
       start += block_count() * kRound, round++) {
    Index loaded[kDepth];
    decltype(input)::Unit<1> units[kDepth] = {};
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      const u32 position = start + d * kThreads + thread_index();
      loaded[d] = indices.load(position);
      if (position < indices.length()) units[d] = input.start<1>(position);
    }
    UNROLL
    for (int d = 0; d < kDepth; d++) {
      const u32 position = start + d * kThreads + thread_index();
      const u32 group = position < indices.length() ? indices.group(position, loaded[d]) : groups;
      Input item[1];
      input.finish(units[d], item);
      const Value value = config::widen(item[0], given);
      UNROLL_IF(kParts <= 8)
      for (int part = 0; part < kParts; part++) {
        if (group < groups) add_number(part, group, part_of<Number>(value, part));
        sync_warp();  // Or the lanes that have waited for an atomic would go on alone.
      }
    }
    if (round % kRoundsPerFill == 0) cache.drain(spill);
  }
  cache.drain(spill);
  for_each_in_block(kIsExact * kParts * kPlanes, [&](u32 plane) {
    if (used[plane]) args.used[plane] = 1;
  });
  indices.report_to(report);
}

// Reads a cell, and leaves it zero.
DEVICE u64 take(const Arguments& args, u32 plane, u32 group) {
  u64& cell = args.cells[plane * args.indices.groups + group];
  const u64 bits = cell;
  if (bits) cell = 0;
  return bits;
}

template <class Out>
DEVICE Out rounded(const Arguments& args, u32 group, Prefix<Value> init) {
  using Bits = WordOf<sizeof(Out) / kParts>;
  // A digit of an `f32` starts at one of a limb's four bytes.
  constexpr int kPerLimb = sizeof(Term) == 8 ? 1 : 4;
  Accumulator<Term, kResultThreads> sum(static_cast<i64*>(shared_memory()) + thread_index());
  Pack<Bits, kParts> result;
  UNROLL_IF(false)
  for (int part = 0; part < kParts; part++, sum.clear()) {
    UNROLL_IF(false)
    for (int plane = 0; plane < kPlanes; plane++) {
      const u32 at = part * kPlanes + plane;
      // Few planes are used, so the flags are looked at eight at a time.
      if (!reinterpret_cast<const u64*>(args.used)[at / 8]) plane += 7 - at % 8;
      const i64 units = args.used[at] ? take(args, at, group) : 0;
      if (units == 0) continue;
      if (plane >= kPlanes - 2) {
        sum.add(number::constant<f32>(plane == kPlanes - 2 ? 0x7f800000 : 0xff800000));
        continue;
      }
      const i64 scale = 1 << plane % kPerLimb * 8;
      sum.add_units(plane / kPerLimb, u32(units) * scale),
          sum.add_units(plane / kPerLimb + 1, (units >> 32) * scale);
    }
    if (init.present) sum.add(part_of<Term>(init.value, part));
    set_part(result, part,
             Bits(sum.template rounded<config::kExponentBits, config::kFractionBits>()));
  }
  return number::bit_cast<Out>(result);
}

template <class Out>
DEVICE Out result_of(const Arguments& args, u32 group, Prefix<Value> init) {
  if constexpr (kIsExact) {
    return rounded<Out>(args, group, init);
  } else {
    Pack<Number, kParts> numbers;
    UNROLL
    for (int part = 0; part < kParts; part++)
      numbers.items[part] = take(args, part, group) ^ kIdentity;
    const auto join = [](Value left, Value right) { return config::combine(left, right); };
    return config::finish(init.then(number::bit_cast<Value>(numbers), join));
  }
}

KERNEL(kResultThreads, 1) read_cells(const Arguments args, Value host_init, const Leaves leaves) {
  const u64 group = wide_block_index() * kResultThreads + thread_index();
  if (group >= args.indices.groups || (args.touched && !args.touched[group])) return;
  const Output result = result_of<Output>(args, group, start_of(args.job, host_init, 0, group));
  Storer<Output, LazyOutput>(args.job.output, leaves).put(group, result);
}

}  // namespace warpline
