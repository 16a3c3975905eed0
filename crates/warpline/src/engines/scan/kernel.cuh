// The scan of one array, on the single-pass engine.
#include "engines/scan/staging.cuh"
#include "engines/single_pass/flags.cuh"
#include "engines/single_pass/worker.cuh"
#include "io/loader.cuh"
#include "io/parameters.cuh"

namespace warpline {

// `kExact` says whether `combine` gives the same bits in any grouping.
using config::Arguments, config::kExact;

// Writes a strip's results from its stage. It is made early, for the loads that a lazy output
// needs.
template <class Form>
struct StripWriter : StripUnits<Output, kItems, Storer<Output, Form>> {
  DEVICE void write(const Storer<Output, Form>& output, const Vector* stage, u64, int) const {
    this->store(output, stage);
  }
};
template <>
struct StripWriter<lazy::Stored> {
  DEVICE void start(Storer<Output, lazy::Stored>, u64, int) {}
  DEVICE void write(Storer<Output, lazy::Stored> output, const Vector* stage, u64 first,
                    int count) const {
    OutputStrip::store(output.address(first), stage, count);
  }
};

template <class Carry>
DEVICE void scan_strips(const Arguments& args, const Leaves& leaves, Prefix<Value> init,
                        Parameters given, Schedule schedule, const Carry& carry) {
  struct Summary {
    Node node;
    u32 starts;
  };
  Stages& stages = Shared<Node>::of_block().stages;
  const WarpStrips strips = schedule.strips();
  If<kKeyed, KeyFlags, NoFlags> heads(stages, {args.keys, leaves}, strips);
  auto pipeline = input_pipeline(stages, {args.input, leaves}, strips);
  const Storer<Output, LazyOutput> output(args.output, leaves);
  const auto position = [&](u32 wave) {
    return strips.first + schedule.missing + wave * kWaveItems;
  };
  const auto sweep_lane = [&](u32 wave, Node(&nodes)[kItems]) {
    return carry.template sweep_thread<1>(nodes, position(wave) + lane_index() * kItems, Join{});
  };
  const auto result_count = [&](u32 wave) {
    return kResumes ? least(strips.count(wave), kStripItems - strips.missing(wave))
                    : strips.count(wave);
  };

  const auto reduce = [&](u32 wave, Summary& summary) {
    Node nodes[kItems];
    summary.starts = heads.take(wave, StartsRun{});
    pipeline.take(wave);
    if (strips.missing(wave)) InputStrip::shift(pipeline.stage(wave), strips.missing(wave));
    read_leaves(pipeline.stage(wave), summary.starts, init, given, nodes);
    return summary.node = carry.template sweep_warp<kItems, kWarpSize>(sweep_lane(wave, nodes),
                                                                       position(wave), Join{});
  };
  const auto prefetch = [&](u32 wave, const Summary&) {
    StripWriter<LazyOutput> writer;
    writer.start(output, strips.start(wave), result_count(wave));
    return writer;
  };
  const auto scan = [&](u32 wave, Summary summary, const Bounds<Node>& strip,
                        const StripWriter<LazyOutput>& writer) {
    Node nodes[kItems];
    Vector* const stage = pipeline.stage(wave);
    const auto bounds = warp_downsweep<kWarpSize>(summary.node, strip, Join{});
    read_leaves(stage, summary.starts, init, given, nodes);
    if constexpr (kResumes) {
      sweep_lane(wave, nodes);
      thread_downsweep(nodes, bounds, Join{});
    } else {
      thread_scan<kExact>(nodes, bounds, Join{});
    }

    const u64 last = schedule.length - 1 - strips.start(wave) - lane_index() * kItems;
    if (args.total && last < kItems) *args.total = published(pick(nodes, last).value);

    write_results(stage, args.exclusive, summary.starts, init.value, bounds.before.value, nodes);
    sync_warp();
    if (strips.missing(wave)) OutputStrip::shift(stage, -strips.missing(wave));
    writer.write(output, stage, strips.start(wave), result_count(wave));
  };
  for_each_strip<Node, Summary>(schedule, pipeline, reduce, scan, prefetch);
}

KERNEL(kThreads, kBlocksPerSm)
scan(const Arguments args, MailboxMemory* mailbox, Value host_init, ParameterA a, ParameterB b,
     ParameterC c, const Leaves leaves) {
  if (kResumes) let_next_kernel_start();
  const Prefix<Value> init = initial_value(args.init, host_init);
  const u64 length = resolve(args.length);
  const auto carry = carry_of<kResumes>(args.carry, 0, length, kWaveItems);
  const Schedule schedule(length, carry.begin);
  if (schedule.reports_nothing() && args.total) *args.total = published(init.value);
  // By key, the first item starts a run and so hides whatever stands before it.
  const auto work = [&] {
    scan_strips(args, leaves, init, RowParameters{args.bindings, {a, b, c}}[0], schedule, carry);
  };
  single_pass<Join>(mailbox, Prefix<Node>{{init.value}, init.present}, schedule, work, carry);
}

}  // namespace warpline
