// oneTBB's `parallel_scan`, on as many threads as the benchmark's own pool.
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_scan.h>
#include <oneapi/tbb/version.h>

#include <functional>
#include <limits>
#include <optional>
#include <type_traits>

#include "scan.h"

using Plus = std::plus<>;

struct Maximum {
  template <class T>
  T operator()(T l, T r) const {
    return l < r ? r : l;
  }
};

template <class T, class Operator>
T identity() {
  if constexpr (std::is_same_v<Operator, Maximum>) return std::numeric_limits<T>::lowest();
  if constexpr (std::is_same_v<Operator, Compose>) return T{1, 0};
  return T{};
}

template <class T>
struct Segment {
  T value;
  bool starts_run;
};

template <class Input, class Output, class Operator, bool kKeyed, bool kExclusive>
void scan_as(const ScanCall& call) {
  using Range = tbb::blocked_range<size_t>;
  using State = Segment<Output>;
  const auto input = static_cast<const Input*>(call.input);
  const auto output = static_cast<Output*>(call.output);
  const auto keys = call.keys;
  const Operator op;
  const Output none = identity<Output, Operator>();
  const Output start = kExclusive ? *static_cast<const Output*>(call.init) : none;

  const auto sweep = [=](const Range& range, State state, auto writes) {
    if (range.begin() == 0) state = {start, true};
    for (size_t i = range.begin(), end = range.end(); i < end; i++) {
      if (kKeyed && i > 0 && keys[i] != keys[i - 1]) state = {start, true};
      const Output before = state.value;
      state.value = op(before, Output(input[i]));
      if (writes) output[i] = kExclusive ? before : state.value;
    }
    return state;
  };
  tbb::parallel_scan(
      Range(0, call.length, 1 << 14), State{none, false},
      [=](const Range& range, State state, bool is_final) {
        return is_final ? sweep(range, state, std::true_type{})
                        : sweep(range, state, std::false_type{});
      },
      [=](State l, State r) {
        return r.starts_run ? r : State{Output(op(l.value, r.value)), l.starts_run};
      });
}

template <class Input, class Output, class Operator, bool>
int scan(ScanCall& call) {
  if (!call.scratch) {
    call.scratch_bytes = 0;
  } else if (call.keys) {
    call.init ? scan_as<Input, Output, Operator, true, true>(call)
              : scan_as<Input, Output, Operator, true, false>(call);
  } else {
    call.init ? scan_as<Input, Output, Operator, false, true>(call)
              : scan_as<Input, Output, Operator, false, false>(call);
  }
  return 0;
}

EXPORT_SCANS

extern "C" __attribute__((visibility("default"))) const char* peer_name() {
  return "oneTBB " TBB_VERSION_STRING;
}

extern "C" __attribute__((visibility("default"))) void peer_set_threads(size_t threads) {
  static std::optional<tbb::global_control> limit;
  limit.emplace(tbb::global_control::max_allowed_parallelism, threads);
}
