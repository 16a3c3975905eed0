// Ends a resumed scan: moves the nodes that it kept into the carry, and writes the totals.
#include "engines/scan/node.cuh"
#include "io/length.cuh"
#include "io/parameters.cuh"

namespace warpline {

KERNEL(config::kThreads, 1) advance_carry(const config::Arguments args, Value host_init) {
  const u64 line = wide_block_index() * config::kThreads + thread_index();
  if (line >= resolve(args.lines)) return;
  const config::CarryState& carry = args.job.carry;
  Value* const nodes = reinterpret_cast<Value*>(carry.nodes) + line;
  const Value* const fresh = reinterpret_cast<const Value*>(carry.fresh) + line;
  const auto level_of = [](u64 n) -> u32 { return count_ones(lowest_bit(n) - 1); };

  const u64 begin = carry.positions[line], end = begin + resolve(args.length);
  await_previous_kernel();
  // One at a time, each would be a trip to memory.
  constexpr int kDepth = sizeof(Value) <= 8 ? 16 : sizeof(Value) <= 16 ? 8 : 1;
  for (u64 n = end; n > begin;) {
    Value moving[kDepth] = {};
    u64 m = n;
    UNROLL
    for (int d = 0; d < kDepth; d++, m &= m - 1) {
      if (m > begin) moving[d] = fresh[least(level_of(m), carry.top_level) * carry.lines];
    }
    UNROLL
    for (int d = 0; d < kDepth; d++, n &= n - 1) {
      if (n > begin) nodes[level_of(n) * carry.lines] = published(moving[d]);
    }
  }
  carry.positions[line] = end;

  if (!args.job.total) return;
  const Prefix<Value> init = initial_value(args.job.init, host_init, line);
  const auto node = [&](u64 n) { return nodes[level_of(n) * carry.lines]; };
  const auto join = [](Value left, Value right) { return combine(left, right); };
  args.job.total[line] = published(fold_bits(init, end, node, join).value);
}

}  // namespace warpline
