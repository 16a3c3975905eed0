// Streams, events, graphs and copies.
#include <cstring>
#include <set>
#include <utility>

#include "driver.h"

namespace {

constexpr uint64_t kEventNanoseconds = 1000, kCopiedBytesPerNanosecond = 100;

std::mutex streams_lock;
std::set<Stream*> streams;

struct Event {
  Stream* stream;
  uint64_t time;
};

using Graph = std::vector<Work>;

// Both vendors name a stream of the calling thread's by this handle.
Stream* resolved(Stream* stream) {
  if (stream != reinterpret_cast<Stream*>(2)) return stream;
  static thread_local Stream* const own = new Stream(current_card(false) ?: current_card(true));
  return own;
}

int drain_card(bool amd) {
  const std::lock_guard guard(streams_lock);
  int status = kSuccess;
  for (Stream* stream : streams) {
    if (stream->card == current_card(amd)) status = stream->drain() ?: status;
  }
  return status;
}

}  // namespace

Stream::Stream(const Card* card) : card(card) {
  const std::lock_guard guard(streams_lock);
  streams.insert(this);
}

Stream::~Stream() {
  const std::lock_guard guard(streams_lock);
  streams.erase(this);
  drain();
}

int Stream::enqueue(Work work, bool waits_for_host) {
  if (const int refusal = status()) return refusal;
  {
    const std::lock_guard guard(lock);
    if (capture) return capture->push_back(std::move(work)), kSuccess;
    if (waits_for_host || !held.empty()) return held.push_back(std::move(work)), kSuccess;
  }
  return work(), kSuccess;
}

int Stream::drain() {
  const std::lock_guard guard(lock);
  if (capture) return kCaptureUnsupported;
  for (const Work& work : std::exchange(held, {})) {
    if (!fault) work();
  }
  return status();
}

API cuStreamCreate(Stream** stream, unsigned) {
  const Card* const card = current_card(false);
  return card ? *stream = new Stream(card), kSuccess : kInvalidContext;
}
API hipStreamCreateWithFlags(Stream** stream, unsigned) {
  return *stream = new Stream(current_card(true)), kSuccess;
}
API cuStreamDestroy_v2(Stream* stream) { return delete stream, kSuccess; }
ALSO(hipStreamDestroy, cuStreamDestroy_v2);
API cuStreamSynchronize(Stream* stream) { return activity.waits++, stream->drain(); }
ALSO(hipStreamSynchronize, cuStreamSynchronize);
API cuCtxSynchronize() { return activity.waits++, drain_card(false); }
API hipDeviceSynchronize() { return activity.waits++, drain_card(true); }

API cuEventCreate(Event** event, unsigned) { return *event = new Event{}, kSuccess; }
ALSO(hipEventCreateWithFlags, cuEventCreate);
API cuEventDestroy_v2(Event* event) {
  if (!event->stream) return delete event, kSuccess;
  // Its record may still be held.
  const std::lock_guard guard(streams_lock);
  if (!streams.contains(event->stream) || event->stream->held.empty())
    return delete event, kSuccess;
  return event->stream->held.push_back([=] { delete event; }), kSuccess;
}
ALSO(hipEventDestroy, cuEventDestroy_v2);
API cuEventRecord(Event* event, Stream* stream) {
  event->stream = stream = resolved(stream);
  return stream->enqueue([=] { event->time = now += kEventNanoseconds; });
}
ALSO(hipEventRecord, cuEventRecord);
API cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  Stream* const other = event->stream;
  if (!other || other == resolved(stream) || other->held.empty()) return kSuccess;
  return resolved(stream)->enqueue([=] { other->drain(); }, true);
}
ALSO(hipStreamWaitEvent, cuStreamWaitEvent);
API cuEventSynchronize(Event* event) {
  return activity.waits++, event->stream ? event->stream->drain() : kSuccess;
}
ALSO(hipEventSynchronize, cuEventSynchronize);
API cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  if (!start->stream || !end->stream) return kInvalidValue;
  return *milliseconds = int64_t(end->time - start->time) * 1e-6, kSuccess;
}
ALSO(hipEventElapsedTime, cuEventElapsedTime);

API cuStreamBeginCapture_v2(Stream* stream, int) {
  return stream->drain() ?: (stream->capture = new Graph, kSuccess);
}
ALSO(hipStreamBeginCapture, cuStreamBeginCapture_v2);
API cuStreamIsCapturing(Stream* stream, int* status) {
  return *status = resolved(stream)->capture != nullptr, kSuccess;
}
ALSO(hipStreamIsCapturing, cuStreamIsCapturing);
API cuStreamEndCapture(Stream* stream, Graph** graph) {
  return (*graph = std::exchange(stream->capture, nullptr)) ? kSuccess : kInvalidValue;
}
ALSO(hipStreamEndCapture, cuStreamEndCapture);
API cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t) {
  return *executable = new Graph(*graph), kSuccess;
}
ALSO(hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
API cuGraphDestroy(Graph* graph) { return delete graph, kSuccess; }
ALSO(hipGraphDestroy, cuGraphDestroy);
ALSO(cuGraphExecDestroy, cuGraphDestroy);
ALSO(hipGraphExecDestroy, cuGraphDestroy);
API cuGraphLaunch(Graph* graph, Stream* stream) {
  return stream->enqueue([=] {
    for (const Work& work : *graph) work();
  });
}
ALSO(hipGraphLaunch, cuGraphLaunch);

API cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, Stream* stream) {
  return stream->enqueue([=] { memset(to, byte, bytes); });
}
ALSO(hipMemsetD8Async, cuMemsetD8Async);
API cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  return stream->enqueue(
      [=] { memcpy(to, from, bytes), now += bytes / kCopiedBytesPerNanosecond; });
}
ALSO(cuMemcpyHtoDAsync_v2, cuMemcpyDtoDAsync_v2);
ALSO(cuMemcpyDtoHAsync_v2, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyHtoDAsync, cuMemcpyDtoDAsync_v2);
ALSO(hipMemcpyDtoHAsync, cuMemcpyDtoDAsync_v2);
