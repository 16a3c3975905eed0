// A block streams its share of the pixels, counts them in shared memory, and adds that to the
// counts.
//
// Pixels are read in units: the fewest whole ones that fill whole vectors.
#include "io/loader.cuh"
#include "primitives/histogram/gpu/bin_map.cuh"
#include "primitives/histogram/gpu/buckets.cuh"
#include "primitives/histogram/gpu/counters.cuh"
#include "thread/stride_loops.cuh"

namespace warpline {

using config::kAligned, config::kBlocksPerSm, config::kCached, config::kChannels, config::kHasRows,
    config::kMethods, config::kMostThreads, config::kNearTables, config::kRaw,
    config::kStreamingLoads, config::kUnitPixels;
using config::Key, config::Sample;
// How many units a thread has in flight at a step, and how many steps make a round.
using config::kDepth, config::kRoundSteps;

constexpr int kUnitSamples = kUnitPixels * kChannels;
constexpr int kUnitBytes = kUnitSamples * sizeof(Sample);
// A cache is emptied after so many rounds, in case other bins have become hot.
constexpr int kRoundsPerFill = 64;

// Where a sample is: its address, or its place if the samples are lazy.
using Spot = If<kIsLazy<LazyInput>, u64, const Sample*>;

// Loaded, and not yet unpacked: that would wait for the load.
template <class Form>
struct Unit {
  typename Form::template Unit<kUnitPixels> parts[kChannels];

  DEVICE void load(const Leaves& leaves, u64 from) {
    UNROLL
    for (int k = 0; k < kChannels; k++)
      parts[k].start(leaves, from + k * kUnitPixels, {0, kUnitPixels});
  }

  DEVICE void unpack(const Leaves& leaves, Sample (&samples)[kUnitSamples]) const {
    Sample own[kChannels][kUnitPixels];
    UNROLL
    for (int k = 0; k < kChannels; k++) parts[k].finish(leaves, own[k]);
    copy_bytes(samples, own, kUnitBytes);
  }
};

template <>
struct Unit<lazy::Stored> {
  using Piece = If<kAligned, Vector, Sample>;
  static constexpr int kPieces = kUnitBytes / sizeof(Piece);
  Piece pieces[kPieces];

  DEVICE void load(const Leaves&, const Sample* from) {
    UNROLL
    for (int k = 0; k < kPieces; k++) pieces[k] = read(reinterpret_cast<const Piece*>(from) + k);
  }

  DEVICE void unpack(const Leaves&, Sample (&samples)[kUnitSamples]) const {
    copy_bytes(samples, pieces, kUnitBytes);
  }

  static DEVICE Sample read(const Sample* from) { return load_global(from); }
  static DEVICE Vector read(const Vector* from) {
    if (kStreamingLoads) return load_streaming(from);
    return load_global(from);
  }
};

DEVICE Spot first_row(const Arguments& arguments) {
  return reinterpret_cast<Spot>(arguments.samples.first);
}

// How many of a row's pixels come before the first that starts a vector.
DEVICE u32 head_of(Spot row) {
  if (!kAligned) return 0;
  const u32 gap = -u32(u64(row)) % 16 / sizeof(Sample);
  // 11 is the inverse of 3, modulo 16.
  return (kChannels == 3 ? gap * 11 : gap / kChannels) % kUnitPixels;
}

// Walks through the units of all rows, a grid's worth at a step.
class Cursor {
 public:
  DEVICE Cursor(const Arguments& arguments, u64 start, u64 step)
      : arguments_(arguments), row_(first_row(arguments)), unit_(start), step_(step) {
    if (kHasRows && arguments.row_units > 0) {
      row_ += start / arguments.row_units * arguments.row_stride, unit_ %= arguments.row_units;
      row_step_ = step / arguments.row_units * arguments.row_stride, step_ %= arguments.row_units;
    }
  }

  DEVICE Spot next() {
    const Spot unit = row_ + head_of(row_) * kChannels + unit_ * kUnitSamples;
    unit_ += step_;
    if (kHasRows) {
      row_ += row_step_;
      if (unit_ >= arguments_.row_units)
        unit_ -= arguments_.row_units, row_ += arguments_.row_stride;
    }
    return unit;
  }

 private:
  const Arguments& arguments_;
  Spot row_;
  u64 unit_, step_, row_step_ = 0;
};

// Those of `Arguments`, under any limit.
struct Sizes {
  u64 row_length, row_units;
  u32 units_each, units_over;

  static DEVICE Sizes of(const Arguments& given) {
    if (!given.length.count)
      return {given.row_length, given.row_units, given.units_each, given.units_over};
    const u64 length = resolve(given.length), threads = u64(block_count()) * block_threads();
    const u64 units = (length - least<u64>(head_of(first_row(given)), length)) / kUnitPixels;
    return {length, units, u32(units / threads), u32(units % threads)};
  }
};

class Block {
 public:
  DEVICE explicit Block(const Arguments& arguments)
      : arguments_(arguments), counters_(words(), arguments), queues_(words(), arguments) {}

  DEVICE void prepare() {
    counters_.clear(queues_.clear(false));
    queues_.prepare();
    if (!kNearTables) return;
    for_each_channel([&](auto c) {
      const Channel& channel = arguments_.channels[c];
      Key* const thresholds = reinterpret_cast<Key*>(words() + channel.thresholds_at);
      for_each_in_block(channel.threshold_count,
                        [&](u32 at) { thresholds[at] = channel.tables.thresholds[at]; });
      for_each_in_block(channel.cell_count,
                        [&](u32 at) { words()[channel.cells_at + at] = channel.tables.cells[at]; });
    });
  }

  DEVICE void count(const Sample* pixel) {
    for_each_channel([&](auto channel) {
      if constexpr (kRaw) {
        counters_.count(channel, u8(Words<Sample>::of(pixel[channel]).word[0]), [] {});
      } else {
        const u32 bin = bin_in(channel, pixel[channel]);
        counters_.count(channel, bin, [&] { queues_.push(arguments_.channels[channel], bin); });
      }
    });
  }

  DEVICE void end_step() {
    if (!kCached || ++age_ % kRoundSteps) return;
    const bool queues = queues_.end_round(age_ / kRoundSteps);
    if (queues == queues_.is_open() && age_ < kRoundsPerFill * kRoundSteps) return;
    sync_block();
    drain();
    sync_block();
    counters_.clear(queues_.clear(queues)), age_ = 0;
    sync_block();
  }

  DEVICE void finish() const { drain(), queues_.publish(); }

 private:
  static DEVICE u32* words() { return static_cast<u32*>(shared_memory()); }

  template <int kChannel>
  DEVICE u32 bin_in(Constant<kChannel>, Sample sample) const {
    const Channel& channel = arguments_.channels[kChannel];
    const Tables near = {reinterpret_cast<Key*>(words() + channel.thresholds_at),
                         words() + channel.cells_at};
    return bin_of<kMethods[kChannel]>(channel.map, kNearTables ? near : channel.tables, sample);
  }

  DEVICE void drain() const {
    queues_.drain();
    counters_.drain([&](auto channel, u32 value, u32 amount) {
      if constexpr (kRaw) value = bin_in(channel, Words<Sample>{{value}}.value());
      add_to_count(arguments_.channels[channel], value, amount);
    });
  }

  const Arguments& arguments_;
  If<kCached, Cache, Table> counters_;
  If<(kBuckets > 1), Queues, NoQueues> queues_;
  // The steps since a cache was empty.
  u32 age_ = 0;
};

KERNEL(kMostThreads, kBlocksPerSm) histogram(const Arguments arguments, const Leaves leaves) {
  if (kBuckets > 1) let_next_kernel_start();
  Block block(arguments);
  const Sizes sizes = Sizes::of(arguments);
  const u64 block_start = u64(block_index()) * block_threads();
  Cursor cursor(arguments, block_start + thread_index(), u64(block_count()) * block_threads());
  // The units that are left for this thread, and for the block's first, which has the most.
  const auto share = [&](u64 thread) {
    return i32(sizes.units_each + (thread < sizes.units_over));
  };
  i32 own = share(block_start + thread_index()), most = share(block_start);

  // A step's loads all go before any is used, since a wait for one would be a wait for all.
  Unit<LazyInput> units[kDepth];
  const auto load_step = [&] {
    UNROLL
    for (int k = 0; k < kDepth; k++) {
      if (k < own) units[k].load(leaves, cursor.next());
    }
  };
  load_step();
  block.prepare();
  // The counts are being cleared meanwhile, and a cache reaches them from the start.
  if (kCached) await_previous_kernel();
  sync_block();

  while (most > 0) {
    UNROLL
    for (int k = 0; k < kDepth; k++) {
      if (k >= own) break;
      Sample samples[kUnitSamples];
      units[k].unpack(leaves, samples);
      UNROLL
      for (int pixel = 0; pixel < kUnitPixels; pixel++) block.count(samples + pixel * kChannels);
    }
    own -= kDepth, most -= kDepth;
    load_step();
    block.end_step();
  }

  // The pixels before and after each row's units.
  const u64 body = sizes.row_units * kUnitPixels, rest = sizes.row_length - body;
  for_each_in_grid(arguments.rows * rest, [&](u64 at) {
    const Spot row = first_row(arguments) + (kHasRows ? at / rest * arguments.row_stride : 0);
    const u64 pixel = kHasRows ? at % rest : at;
    const Spot spot = row + (pixel < head_of(row) ? pixel : pixel + body) * kChannels;
    const Loader<Sample, LazyInput> input(reinterpret_cast<const void*>(spot), leaves);
    Sample samples[kChannels];
    UNROLL
    for (int k = 0; k < kChannels; k++) samples[k] = input[k];
    block.count(samples);
  });
  sync_block();
  await_previous_kernel();
  block.finish();
}

KERNEL(512, 1) count_buckets(const Arguments arguments) {
  if constexpr (kBuckets > 1) count_bucket(arguments);
}

}  // namespace warpline
