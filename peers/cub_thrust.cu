// Thrust's gather, scatter and search of `u32`s. The first input has the indices or the needles.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>

#include "arrays.cuh"

template <class Run>
static int unless_sizing(ArrayCall& call, Run run) {
  const uint32_t *const first = call.input<uint32_t>(0), *const last = first + call.length();
  if (call.scratch)
    run(thrust::cuda::par_nosync.on(call.stream), first, last, call.input<uint32_t>(1),
        call.output<uint32_t>(0));
  return cudaGetLastError();
}

EXPORT(thrust_gather) {
  return unless_sizing(call, [](auto... arguments) { thrust::gather(arguments...); });
}

EXPORT(thrust_scatter) {
  return unless_sizing(call, [&](auto policy, auto indices, auto, auto items, auto target) {
    thrust::scatter(policy, items, items + call.length(), indices, target);
  });
}

EXPORT(thrust_search) {
  return unless_sizing(call, [&](auto policy, auto first, auto last, auto sorted, auto places) {
    thrust::lower_bound(policy, sorted, sorted + call.length(1), first, last, places);
  });
}
