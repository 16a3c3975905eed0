// The lines that a thread works on, and how it reads a slot's items of them.
//
// It has `kColumns` neighbouring lines, and a slot has `kItems` places. Those are one unit if they
// are neighbours in memory too, as `kIsAdjacent` says.
#pragma once
#include "io/loader.cuh"
#include "io/parameters.cuh"

namespace warpline {

using config::Arguments, config::Input, config::Output, config::Value;
using config::kColumns, config::kIsAdjacent, config::kItems;

// A value of each of the lines.
struct alignas(WordOf<kColumns * sizeof(Value)>) Node : Pack<Value, kColumns> {};

struct Join {
  DEVICE Node operator()(Node left, Node right) const {
    UNROLL
    for (int c = 0; c < kColumns; c++)
      right.items[c] = config::combine(left.items[c], right.items[c]);
    return right;
  }
};

class OwnLines {
 public:
  using Adjacent = RowFetch<Input, LazyInput, kItems, config::kAccess>;
  using Apart = Pack<Loader<Input, LazyInput>::Unit<kColumns>, kItems>;
  using Pending = If<kIsAdjacent, Adjacent, Apart>;

  // A thread past the last line repeats it, and writes nothing.
  DEVICE OwnLines(const Arguments& args, const Leaves& leaves, u64 line, u64 length,
                  Value host_init, Parameters from_host)
      : args_(args),
        leaves_(leaves),
        is_live_(line < args.lines),
        line_(least(line, args.lines - kColumns)) {
    outer_ = args.lines > args.inner ? line_ / args.inner : 0;
    step_ = args.job.reverse ? -args.inner : args.inner;
    first_ = index_in(args.length, args.job.reverse ? length - 1 : 0);
    init_.present = args.job.init.first != nullptr;
    UNROLL
    for (int c = 0; c < kColumns; c++) {
      init_.value.items[c] = value_of(args.job.init, host_init, line_ + c);
      given_[c] = RowParameters{args.job.bindings, from_host}[line_ + c];
    }
  }

  DEVICE Prefix<Node> init() const { return init_; }
  // That of a reduction's result at an index.
  DEVICE Prefix<Node> init_of(u64 index) const {
    if (kIsLazy<LazyOutput> || !args_.job.accumulates) return init_;
    Node node;
    UNROLL
    for (int c = 0; c < kColumns; c++)
      node.items[c] =
          config::reopen(reinterpret_cast<const Output*>(args_.job.output.first)[index + c]);
    return {node, true};
  }

  DEVICE u64 index(u64 place) const { return later(first_, place); }
  DEVICE u64 later(u64 index, u64 places) const {
    return index + places * (kIsAdjacent ? 1 : step_);
  }
  // That of a place in an array whose lines have another length.
  DEVICE u64 index_in(u64 length, u64 place) const {
    return (outer_ * (length - 1) + place) * args_.inner + line_;
  }

  DEVICE Pending start(u64 place, int count) const {
    Pending pending;
    load(pending, place, count);
    return pending;
  }

  // Those past the count come out as anything.
  DEVICE void finish(const Adjacent& pending, Node (&nodes)[kItems]) const {
    Input items[kItems];
    pending.finish(leaves_, items);
    UNROLL
    for (int k = 0; k < kItems; k++) nodes[k].items[0] = config::widen(items[k], given_[0]);
  }

  DEVICE void finish(const Apart& pending, Node (&nodes)[kItems]) const {
    UNROLL
    for (int k = 0; k < kItems; k++) {
      Input items[kColumns];
      input().finish(pending.items[k], items);
      UNROLL
      for (int c = 0; c < kColumns; c++) nodes[k].items[c] = config::widen(items[c], given_[c]);
    }
  }

  DEVICE Storer<Output, LazyOutput> output() const { return {args_.job.output, leaves_}; }

  static DEVICE Pack<Output, kColumns> finished(Node node) {
    Pack<Output, kColumns> results;
    UNROLL
    for (int c = 0; c < kColumns; c++) results.items[c] = config::finish(node.items[c]);
    return results;
  }

  DEVICE void store(u64 index, const Pack<Output, kColumns>& results) const {
    if (is_live_) output().store(output().start<kColumns>(index), index, results.items);
  }
  DEVICE void write(u64 index, Node node) const { store(index, finished(node)); }

  DEVICE void write_totals(Node node) const {
    UNROLL
    for (int c = 0; c < kColumns; c++) {
      if (is_live_) args_.job.total[line_ + c] = config::published(node.items[c]);
    }
  }

 private:
  DEVICE Loader<Input, LazyInput> input() const { return {args_.job.input, leaves_}; }

  DEVICE void load(Adjacent& pending, u64 place, int count) const {
    pending = {args_.job.input, leaves_, 0, i64(first_ + place), {0, count}};
  }

  DEVICE void load(Apart& pending, u64 place, int count) const {
    pending = {};
    UNROLL
    for (int k = 0; k < kItems; k++) {
      if (k < count) pending.items[k] = input().start<kColumns>(index(place + k));
    }
  }

  const Arguments& args_;
  const Leaves& leaves_;
  bool is_live_;
  u64 line_, outer_, first_, step_;
  Prefix<Node> init_;
  Parameters given_[kColumns];
};

}  // namespace warpline
