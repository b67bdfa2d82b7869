// Streams, events and capture. Work is done as it is queued, which is an order that every stream
// and event allows, so nothing ever has to wait.
#include <utility>

#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

constexpr unsigned event_without_timing = 2;
constexpr int highest_priority = -5;

void require_no_capture(Runtime& runtime, Stream* stream) {
  if (runtime.stream_at(stream).capture) throw Failure(Status::capture_unsupported);
}

Graph*& capture_to_begin(Runtime& runtime, Stream* stream) {
  if (!stream) throw Failure(Status::capture_unsupported);
  Graph*& capture = runtime.stream_at(stream).capture;
  if (capture) throw Failure(Status::illegal_state);
  return capture;
}

}  // namespace

GRIDRUN_API Status cudaStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  return api_call([&](Runtime& runtime) {
    required(stream) = runtime.streams.add({flags, std::clamp(priority, highest_priority, 0)});
  });
}

GRIDRUN_API Status cudaStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

GRIDRUN_API Status cudaStreamCreate(Stream** stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

GRIDRUN_API Status cudaStreamDestroy(Stream* stream) {
  return api_call([&](Runtime& runtime) { runtime.streams.remove(stream); });
}

GRIDRUN_API Status cudaStreamGetFlags(Stream* stream, unsigned* flags) {
  return api_call([&](Runtime& runtime) { required(flags) = runtime.stream_at(stream).flags; });
}

GRIDRUN_API Status cudaStreamGetPriority(Stream* stream, int* priority) {
  return api_call(
      [&](Runtime& runtime) { required(priority) = runtime.stream_at(stream).priority; });
}

GRIDRUN_API Status cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  if (lowest) *lowest = 0;
  if (highest) *highest = highest_priority;
  return Status::success;
}

GRIDRUN_API Status cudaStreamSynchronize(Stream* stream) {
  return api_call([&](Runtime& runtime) { require_no_capture(runtime, stream); });
}

GRIDRUN_API Status cudaStreamQuery(Stream* stream) { return cudaStreamSynchronize(stream); }

GRIDRUN_API Status cudaLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return api_call([&](Runtime& runtime) { runtime.enqueue(stream, [=] { function(data); }); });
}

GRIDRUN_API Status cudaStreamAddCallback(Stream* stream, void (*function)(Stream*, Status, void*),
                                         void* data, unsigned) {
  return api_call([&](Runtime& runtime) {
    runtime.enqueue(stream, [=] { function(stream, Status::success, data); });
  });
}

GRIDRUN_API Status cudaEventCreateWithFlags(Event** event, unsigned flags) {
  return api_call([&](Runtime& runtime) { required(event) = runtime.events.add({flags}); });
}

GRIDRUN_API Status cudaEventCreate(Event** event) { return cudaEventCreateWithFlags(event, 0); }

GRIDRUN_API Status cudaEventDestroy(Event* event) {
  return api_call([&](Runtime& runtime) { runtime.events.remove(event); });
}

GRIDRUN_API Status cudaEventRecord(Event* handle, Stream* stream) {
  return api_call([&](Runtime& runtime) {
    Event& event = runtime.events.at(handle);
    event.capture = runtime.stream_at(stream).capture;
    event.time = std::chrono::steady_clock::now();
  });
}

GRIDRUN_API Status cudaEventRecordWithFlags(Event* event, Stream* stream, unsigned) {
  return cudaEventRecord(event, stream);
}

GRIDRUN_API Status cudaEventSynchronize(Event* event) {
  return api_call([&](Runtime& runtime) { runtime.events.at(event); });
}

GRIDRUN_API Status cudaEventQuery(Event* event) { return cudaEventSynchronize(event); }

GRIDRUN_API Status cudaEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return api_call([&](Runtime& runtime) {
    const auto time_of = [&](const Event* handle) {
      const Event& event = runtime.events.at(handle);
      if (!event.time || (event.flags & event_without_timing) != 0) {
        throw Failure(Status::invalid_resource_handle);
      }
      return *event.time;
    };
    required(milliseconds) =
        std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  });
}

// Waiting for an event of a capture draws the stream into it.
GRIDRUN_API Status cudaStreamWaitEvent(Stream* stream, Event* handle, unsigned) {
  return api_call([&](Runtime& runtime) {
    const Event& event = runtime.events.at(handle);
    if (event.capture) runtime.stream_at(stream).capture = event.capture;
  });
}

GRIDRUN_API Status cudaStreamBeginCapture(Stream* stream, int) {
  return api_call([&](Runtime& runtime) {
    Graph*& capture = capture_to_begin(runtime, stream);
    capture = runtime.graphs.add({});
  });
}

// Dependencies are passed over here and below, since nodes run in the order in which they came.
GRIDRUN_API Status cudaStreamBeginCaptureToGraph(Stream* stream, Graph* graph) {
  return api_call(
      [&](Runtime& runtime) { capture_to_begin(runtime, stream) = &runtime.graphs.at(graph); });
}

GRIDRUN_API Status cudaStreamUpdateCaptureDependencies(Stream* stream) {
  return api_call([&](Runtime& runtime) {
    if (!runtime.stream_at(stream).capture) throw Failure(Status::illegal_state);
  });
}

GRIDRUN_API Status cudaStreamGetCaptureInfo(Stream* stream, int* capturing, unsigned long long* id,
                                            Graph** graph, const NodeNumber** after,
                                            const void** edges, std::size_t* count) {
  return api_call([&](Runtime& runtime) {
    Graph* const capture = runtime.stream_at(stream).capture;
    required(capturing) = capture ? 1 : 0;
    if (!capture) return;
    const std::vector<Node>& nodes = runtime.graphs.at(capture).nodes;
    if (id) *id = address_of(capture);
    if (graph) *graph = capture;
    if (after) *after = nodes.empty() ? nullptr : &nodes.back().number;
    if (edges) *edges = nullptr;
    if (count) *count = nodes.empty() ? 0 : 1;
  });
}

// As CUDA 12 calls it.
GRIDRUN_API Status cudaStreamGetCaptureInfo_v2(Stream* stream, int* capturing,
                                               unsigned long long* id, Graph** graph,
                                               const NodeNumber** after, std::size_t* count) {
  return cudaStreamGetCaptureInfo(stream, capturing, id, graph, after, nullptr, count);
}

GRIDRUN_API Status cudaStreamEndCapture(Stream* stream, Graph** graph) {
  return api_call([&](Runtime& runtime) {
    Graph* const capture = std::exchange(runtime.stream_at(stream).capture, nullptr);
    if (!capture) throw Failure(Status::illegal_state);
    const auto leave_capture = [&](const auto& handles) {
      for (const auto& [handle, object] : handles.all()) {
        if (object->capture == capture) object->capture = nullptr;
      }
    };
    leave_capture(runtime.streams);
    leave_capture(runtime.events);
    if (graph) *graph = capture;
  });
}

GRIDRUN_API Status cudaStreamIsCapturing(Stream* stream, int* capturing) {
  return api_call(
      [&](Runtime& runtime) { required(capturing) = runtime.stream_at(stream).capture ? 1 : 0; });
}

}  // namespace gridrun::runtime
