// The device as a whole, errors, and the calls that only give the driver a hint.
#include <algorithm>
#include <utility>

#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

struct ErrorText {
  Status status;
  const char* name;
  const char* text;
};

constexpr auto error_texts = std::to_array<ErrorText>({
    {Status::success, "cudaSuccess", "no error"},
    {Status::invalid_value, "cudaErrorInvalidValue", "invalid argument"},
    {Status::memory_allocation, "cudaErrorMemoryAllocation", "out of memory"},
    {Status::invalid_configuration, "cudaErrorInvalidConfiguration",
     "invalid configuration argument"},
    {Status::invalid_pitch_value, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
    {Status::invalid_symbol, "cudaErrorInvalidSymbol", "invalid device symbol"},
    {Status::invalid_memcpy_direction, "cudaErrorInvalidMemcpyDirection",
     "invalid copy direction for memcpy"},
    {Status::invalid_device_function, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {Status::invalid_device, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {Status::unsupported_limit, "cudaErrorUnsupportedLimit",
     "limit is not supported on this architecture"},
    {Status::invalid_resource_handle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {Status::illegal_state, "cudaErrorIllegalState",
     "the operation cannot be performed in the present state"},
    {Status::not_ready, "cudaErrorNotReady", "device not ready"},
    {Status::illegal_address, "cudaErrorIllegalAddress",
     "an illegal memory access was encountered"},
    {Status::launch_timeout, "cudaErrorLaunchTimeout", "the launch timed out and was terminated"},
    {Status::assertion, "cudaErrorAssert", "device-side assert triggered"},
    {Status::already_registered, "cudaErrorHostMemoryAlreadyRegistered",
     "part or all of the requested memory range is already mapped"},
    {Status::not_registered, "cudaErrorHostMemoryNotRegistered",
     "pointer does not correspond to a registered memory region"},
    {Status::misaligned_address, "cudaErrorMisalignedAddress", "misaligned address"},
    {Status::launch_failure, "cudaErrorLaunchFailure", "unspecified launch failure"},
    {Status::cooperative_launch_too_large, "cudaErrorCooperativeLaunchTooLarge",
     "too many blocks in cooperative launch"},
    {Status::not_supported, "cudaErrorNotSupported", "operation not supported"},
    {Status::capture_unsupported, "cudaErrorStreamCaptureUnsupported",
     "operation not permitted when stream is capturing"},
});

ErrorText error_text(Status status) {
  const auto* found = std::ranges::find(error_texts, status, &ErrorText::status);
  if (found != error_texts.end()) return *found;
  return {status, "unrecognized error code", "unrecognized error code"};
}

// By cudaLimit: a thread's stack, printf's buffer, malloc's heap, two of dynamic parallelism, and
// two of the L2 cache.
constexpr std::array<std::size_t, 7> default_limits{1024, 8'650'752, 8 << 20, 0, 2048, 64, 0};

void require_limit(int limit) {
  if (std::cmp_greater_equal(limit, default_limits.size()) || limit < 0) {
    throw Failure(Status::unsupported_limit);
  }
}

Status give(int* result, int value, std::source_location caller = std::source_location::current()) {
  return host_call([&](Runtime&) { required(result) = value; }, caller);
}

}  // namespace

const char* error_name(Status status) { return error_text(status).name; }

GRIDRUN_API const char* cudaGetErrorName(Status status) { return error_name(status); }
GRIDRUN_API const char* cudaGetErrorString(Status status) { return error_text(status).text; }

GRIDRUN_API Status cudaPeekAtLastError() {
  if (last_error() == Status::success) return Status::success;
  // The program has been told, and may well go on with a smaller launch.
  host_call([](Runtime& runtime) {
    if (!std::exchange(runtime.report.failed_launch, {}).empty()) runtime.save_report();
  });
  return last_error();
}

GRIDRUN_API Status cudaGetLastError() {
  const Status status = cudaPeekAtLastError();
  last_error() = Status::success;
  return status;
}

GRIDRUN_API Status cudaDeviceSynchronize() {
  return api_call([](Runtime&) {});
}

GRIDRUN_API Status cudaDeviceReset() {
  return host_call([](Runtime& runtime) {
    runtime.clear_memory();
    if (!runtime.report.cannot_run && !runtime.report.cancelled) {
      runtime.fault = last_error() = Status::success;
    }
  });
}

GRIDRUN_API Status cudaGetDeviceCount(int* count) { return give(count, 1); }
GRIDRUN_API Status cudaGetDevice(int* device) { return give(device, 0); }
GRIDRUN_API Status cudaChooseDevice(int* device, const void*) { return give(device, 0); }
GRIDRUN_API Status cudaDeviceCanAccessPeer(int* can, int, int) { return give(can, 0); }

// It takes two devices.
GRIDRUN_API Status cudaDeviceGetP2PAttribute(int*, int, int, int) {
  return host_call([](Runtime&) { throw Failure(Status::invalid_device); });
}

GRIDRUN_API Status cudaSetDevice(int device) {
  return host_call([&](Runtime&) {
    if (device != 0) throw Failure(Status::invalid_device);
  });
}

GRIDRUN_API Status cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }

GRIDRUN_API Status cudaSetDeviceFlags(unsigned flags) {
  return host_call([&](Runtime& runtime) { runtime.device_flags = flags; });
}

GRIDRUN_API Status cudaGetDeviceFlags(unsigned* flags) {
  return host_call([&](Runtime& runtime) { required(flags) = runtime.device_flags; });
}

GRIDRUN_API Status cudaDeviceSetLimit(int limit, std::size_t value) {
  return api_call([&](Runtime& runtime) {
    require_limit(limit);
    runtime.limits[limit] = value;
  });
}

GRIDRUN_API Status cudaDeviceGetLimit(std::size_t* value, int limit) {
  return api_call([&](Runtime& runtime) {
    require_limit(limit);
    required(value) = runtime.limits.try_emplace(limit, default_limits.at(limit)).first->second;
  });
}

// There is one pool, with nothing to tune.
GRIDRUN_API Status cudaDeviceGetDefaultMemPool(void** pool, int) {
  return api_call([&](Runtime& runtime) { required(pool) = &runtime.memory; });
}

// Hints about caches, placement and profiling, which change no result.
#define GRIDRUN_HINT(name) \
  GRIDRUN_API Status name() { return cudaDeviceSynchronize(); }

GRIDRUN_HINT(cudaCtxResetPersistingL2Cache)
GRIDRUN_HINT(cudaDeviceSetCacheConfig)
GRIDRUN_HINT(cudaDeviceSetSharedMemConfig)
GRIDRUN_HINT(cudaFuncSetCacheConfig)
GRIDRUN_HINT(cudaFuncSetSharedMemConfig)
GRIDRUN_HINT(cudaGraphUpload)
GRIDRUN_HINT(cudaMemAdvise)
GRIDRUN_HINT(cudaMemAdvise_v2)
GRIDRUN_HINT(cudaMemPoolSetAttribute)
GRIDRUN_HINT(cudaMemPoolTrimTo)
GRIDRUN_HINT(cudaMemPrefetchAsync)
GRIDRUN_HINT(cudaMemPrefetchAsync_v2)
GRIDRUN_HINT(cudaProfilerStart)
GRIDRUN_HINT(cudaProfilerStop)
GRIDRUN_HINT(cudaStreamAttachMemAsync)
GRIDRUN_HINT(cudaStreamSetAttribute)

}  // namespace gridrun::runtime
