// The CUDA driver and the HIP runtime, for the cards of `cards.inc`. All work is done within the
// call that enqueues it.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "api.h"

namespace {

enum Status {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidContext = 201,
  kNotFound = 500,
  kLaunchFailed = 719,
  kTooLargeToCooperate = 720,
};

struct Card {
  bool amd;
  const char *name, *architecture;
  int warp_size, processors, shared_per_block, shared_per_processor;
};
const Card kCards[] = {
#include "cards.inc"
};
constexpr size_t kMemoryBytes = size_t(16) << 30;

// Each vendor numbers its own cards from 0.
const Card* card_of(bool amd, int ordinal) {
  for (const Card& card : kCards) {
    if (card.amd == amd && ordinal-- == 0) return &card;
  }
  return nullptr;
}

int count_cards(bool amd) {
  return std::count_if(std::begin(kCards), std::end(kCards), [&](auto& c) { return c.amd == amd; });
}

thread_local const Card* cuda_context;
thread_local int hip_device;
thread_local const char* last_fault = "the launch failed";

bool is_current(const Card* card) {
  return card == (card->amd ? card_of(true, hip_device) : cuda_context);
}

struct Stream {
  const Card* card;
  int fault = kSuccess;  // permanent, as on the hardware

  int status() const { return is_current(card) ? fault : kInvalidContext; }
};

struct Function {
  const Card* card;
  void (*entry)(void**);  // null in real machine code, which is loaded but never run
  int shared_limit;

  unsigned blocks_per_processor(int threads, int shared) const {
    if (shared > shared_limit) return 0;
    return std::min(2048 / threads, card->shared_per_processor / std::max(shared, 1));
  }
};

struct Module {
  const Card* card;
  void* library;
  std::deque<Function> functions;
};

using Event = std::chrono::steady_clock::time_point;

// The two arguments of each case are NVIDIA's number for the attribute and AMD's.
int attribute(int* value, int number, const Card& card) {
  const auto is = [&](int nvidia, int amd) { return number == (card.amd ? amd : nvidia); };
  const int capability = atoi(card.architecture + 3);
  // clang-format off
  *value = is(10, 87) ? card.warp_size
         : is(16, 63) ? card.processors
         : is(97, 74) ? card.shared_per_block
         : is(81, 10002) ? card.shared_per_processor
         : is(38, 19) ? 1 << 20
         : is(95, 10) ? 1
         : is(115, 88) ? capability >= 80
         : is(75, 23) ? capability / 10
         : is(76, 61) ? capability % 10
         : -1;
  // clang-format on
  return *value < 0 ? kInvalidValue : kSuccess;
}

// Of exactly the size asked for, so that AddressSanitizer sees the first stray byte.
int allocate(void** memory, size_t bytes) {
  if (bytes == 0) return kInvalidValue;
  if (bytes > kMemoryBytes || activity.allocations_left == 0) return kOutOfMemory;
  if (posix_memalign(memory, 256, bytes)) return kOutOfMemory;
  activity.allocations++, activity.allocations_left--;
  activity.last_allocation = memset(*memory, kPoison, bytes);
  return kSuccess;
}

int load_module(Module** module, const void* code, const Card* card) {
  if (!card) return kInvalidContext;
  Image image;
  memcpy(&image, code, sizeof image);
  void* library = nullptr;
  if (image.magic == Image::kMagic) {
    std::string path = FOLDER "/module-XXXXXX";
    const int file = mkstemp(path.data());
    if (write(file, static_cast<const char*>(code) + sizeof image, image.bytes) > 0) {
      library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    close(file), unlink(path.c_str());
    if (!library) return fprintf(stderr, "emulator: %s\n", dlerror()), kInvalidValue;
    *static_cast<const Services**>(dlsym(library, "services")) = &kServices;
  }
  activity.modules++;
  *module = new Module{card, library, {}};
  return kSuccess;
}

int launch(Function* function, unsigned blocks, unsigned threads, unsigned shared, Stream* stream,
           void** arguments, bool cooperative) {
  if (const int status = stream->status()) return status;
  const Card& card = *stream->card;
  if (function->card != &card || blocks == 0 || threads == 0 || threads > 1024)
    return kInvalidValue;
  const unsigned resident = function->blocks_per_processor(threads, shared) * card.processors;
  if (resident == 0) return kInvalidValue;
  if (cooperative && blocks > resident) return kTooLargeToCooperate;
  activity.launches++;
  if (!function->entry) return kSuccess;

  // Without the promise of a cooperative launch, blocks may as well run one after another.
  const Launch launch = {function->entry,
                         arguments,
                         blocks,
                         threads,
                         shared,
                         unsigned(card.warp_size),
                         cooperative || activity.seed % 2 ? resident : 1,
                         activity.seed};
  activity.seed++;
  if (const char* fault = run(launch, activity.last_launch)) {
    last_fault = fault;
    stream->fault = kLaunchFailed;
  }
  return kSuccess;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) Activity* emulator_activity() {
  return &activity;
}

API cuInit(unsigned) { return kSuccess; }
ALSO(hipInit, cuInit);
API cuDriverGetVersion(int* version) { return *version = 13000, kSuccess; }
API hipDriverGetVersion(int* version) { return *version = 60342134, kSuccess; }
API cuGetErrorString(int status, const char** text) {
  return *text = status == kLaunchFailed ? last_fault : "the emulator refused the call", kSuccess;
}
ALSO(hipDrvGetErrorString, cuGetErrorString);

API cuDeviceGetCount(int* count) { return *count = count_cards(false), kSuccess; }
API hipGetDeviceCount(int* count) { return *count = count_cards(true), kSuccess; }
API cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kSuccess; }
ALSO(hipDeviceGet, cuDeviceGet);
API cuDeviceGetName(char* name, int size, int device) {
  return snprintf(name, size, "Emulated %s", card_of(false, device)->name), kSuccess;
}
API hipDeviceGetName(char* name, int size, int device) {
  return snprintf(name, size, "Emulated %s", card_of(true, device)->name), kSuccess;
}
API cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = kMemoryBytes, kSuccess; }
ALSO(hipDeviceTotalMem, cuDeviceTotalMem_v2);
API cuDeviceGetAttribute(int* value, int number, int device) {
  return attribute(value, number, *card_of(false, device));
}
API hipDeviceGetAttribute(int* value, int number, int device) {
  return attribute(value, number, *card_of(true, device));
}
API hipGetDevicePropertiesR0600(char* properties, int device) {
  memset(properties, kPoison, 1472);
  return strcpy(properties + 1160, card_of(true, device)->architecture), kSuccess;
}

API cuDevicePrimaryCtxRetain(const Card** context, int device) {
  return *context = card_of(false, device), kSuccess;
}
API cuCtxGetCurrent(const Card** context) { return *context = cuda_context, kSuccess; }
API cuCtxSetCurrent(const Card* context) { return cuda_context = context, kSuccess; }
API hipGetDevice(int* device) { return *device = hip_device, kSuccess; }
API hipSetDevice(int device) { return hip_device = device, kSuccess; }

API cuStreamCreate(Stream** stream, unsigned) {
  return cuda_context ? *stream = new Stream{cuda_context}, kSuccess : kInvalidContext;
}
API hipStreamCreateWithFlags(Stream** stream, unsigned) {
  return *stream = new Stream{card_of(true, hip_device)}, kSuccess;
}
API cuStreamDestroy_v2(Stream* stream) { return delete stream, kSuccess; }
ALSO(hipStreamDestroy, cuStreamDestroy_v2);
API cuStreamSynchronize(Stream* stream) { return activity.waits++, stream->status(); }
ALSO(hipStreamSynchronize, cuStreamSynchronize);

API cuEventCreate(Event** event, unsigned) { return *event = new Event, kSuccess; }
ALSO(hipEventCreateWithFlags, cuEventCreate);
API cuEventDestroy_v2(Event* event) { return delete event, kSuccess; }
ALSO(hipEventDestroy, cuEventDestroy_v2);
API cuEventRecord(Event* event, Stream* stream) {
  return *event = Event::clock::now(), stream->status();
}
ALSO(hipEventRecord, cuEventRecord);
API cuEventSynchronize(Event*) { return activity.waits++, kSuccess; }
ALSO(hipEventSynchronize, cuEventSynchronize);
API cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count(), kSuccess;
}
ALSO(hipEventElapsedTime, cuEventElapsedTime);

API cuMemAlloc_v2(void** memory, size_t bytes) { return allocate(memory, bytes); }
ALSO(hipMalloc, cuMemAlloc_v2);
API cuMemFree_v2(void* memory) { return activity.frees++, free(memory), kSuccess; }
ALSO(hipFree, cuMemFree_v2);
ALSO(cuMemFreeHost, cuMemFree_v2);
ALSO(hipHostFree, cuMemFree_v2);
API cuMemAllocAsync(void** memory, size_t bytes, Stream* stream) {
  return stream->status() ?: allocate(memory, bytes);
}
API cuMemFreeAsync(void* memory, Stream*) { return cuMemFree_v2(memory); }
API cuMemHostAlloc(void** memory, size_t bytes, unsigned) { return allocate(memory, bytes); }
ALSO(hipHostMalloc, cuMemHostAlloc);

API cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, Stream* stream) {
  return stream->status() ?: (memset(to, byte, bytes), kSuccess);
}
ALSO(hipMemsetD8Async, cuMemsetD8Async);
API cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  return stream->status() ?: (memcpy(to, from, bytes), kSuccess);
}
ALSO(cuMemcpyHtoDAsync_v2, cuMemcpyDtoDAsync_v2);
ALSO(cuMemcpyDtoHAsync_v2, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyHtoDAsync, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyDtoHAsync, cuMemcpyDtoDAsync_v2);

API cuModuleLoadData(Module** module, const void* code) {
  return load_module(module, code, cuda_context);
}
API hipModuleLoadData(Module** module, const void* code) {
  return load_module(module, code, card_of(true, hip_device));
}
API cuModuleUnload(Module* module) {
  if (module->library) dlclose(module->library);
  return delete module, kSuccess;
}
ALSO(hipModuleUnload, cuModuleUnload);
API cuModuleGetFunction(Function** function, Module* module, const char* name) {
  void* entry = nullptr;
  if (module->library &&
      !(entry = dlsym(module->library, (std::string("enter_") + name).c_str()))) {
    return kNotFound;
  }
  const Card& card = *module->card;
  module->functions.push_back({&card, reinterpret_cast<void (*)(void**)>(entry),
                               card.amd ? card.shared_per_block : 48 << 10});
  return *function = &module->functions.back(), kSuccess;
}
ALSO(hipModuleGetFunction, cuModuleGetFunction);
API cuFuncSetAttribute(Function* function, int attribute, int bytes) {
  if (attribute != 8 || bytes > function->card->shared_per_block) return kInvalidValue;
  return function->shared_limit = bytes, kSuccess;
}
API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function, int threads,
                                                size_t shared) {
  return *blocks = function->blocks_per_processor(threads, shared), kSuccess;
}
ALSO(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
     cuOccupancyMaxActiveBlocksPerMultiprocessor);

API cuLaunchKernel(Function* function, unsigned blocks, unsigned, unsigned, unsigned threads,
                   unsigned, unsigned, unsigned shared, Stream* stream, void** arguments, void**) {
  return launch(function, blocks, threads, shared, stream, arguments, false);
}
ALSO(hipModuleLaunchKernel, cuLaunchKernel);
API cuLaunchCooperativeKernel(Function* function, unsigned blocks, unsigned, unsigned,
                              unsigned threads, unsigned, unsigned, unsigned shared, Stream* stream,
                              void** arguments) {
  return launch(function, blocks, threads, shared, stream, arguments, true);
}
ALSO(hipModuleLaunchCooperativeKernel, cuLaunchCooperativeKernel);
