// CUB's batched copies, with 32-bit sizes.
#include <cstdint>
#include <cub/device/device_copy.cuh>
#include <cub/device/device_memcpy.cuh>

// Mirrors `Call` in the suite's `copy/case.rs`, and the workspace after it.
struct CopyCall {
  void *sources, *targets;
  const uint32_t* sizes;
  uint64_t count;
  void* scratch;
  size_t scratch_bytes;
  void* stream;
};

#define EXPORT(name, Call, Item)                                                                 \
  extern "C" __attribute__((visibility("default"))) int copy_##name(CopyCall* call) {            \
    return Call::Batched(call->scratch, call->scratch_bytes, static_cast<Item**>(call->sources), \
                         static_cast<Item**>(call->targets), call->sizes, uint32_t(call->count), \
                         static_cast<cudaStream_t>(call->stream));                               \
  }

EXPORT(bytes, cub::DeviceMemcpy, char)
EXPORT(items_1, cub::DeviceCopy, uint8_t)
EXPORT(items_2, cub::DeviceCopy, uint16_t)
EXPORT(items_4, cub::DeviceCopy, uint32_t)
EXPORT(items_8, cub::DeviceCopy, uint64_t)
