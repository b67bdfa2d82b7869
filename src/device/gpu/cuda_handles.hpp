// Move-only owners of CUDA's handles. Releasing ignores errors: after a fault, all calls fail.
#pragma once

#include <memory>

#include "kernels/cuda_check.hpp"

namespace gridrun {

template <auto Release>
struct CudaReleaser {
  void operator()(auto* handle) const { Release(handle); }
};

using GpuAllocation = std::unique_ptr<std::byte, CudaReleaser<cudaFree>>;
using PinnedMemory = std::unique_ptr<std::byte, CudaReleaser<cudaFreeHost>>;
using GpuStream = std::unique_ptr<CUstream_st, CudaReleaser<cudaStreamDestroy>>;
using GpuEvent = std::unique_ptr<CUevent_st, CudaReleaser<cudaEventDestroy>>;

inline GpuAllocation allocate_gpu_memory(std::size_t bytes) {
  void* start = nullptr;
  check_cuda(cudaMalloc(&start, bytes), "allocating GPU memory");
  return GpuAllocation(static_cast<std::byte*>(start));
}

inline PinnedMemory allocate_pinned_memory(std::size_t bytes) {
  void* start = nullptr;
  check_cuda(cudaHostAlloc(&start, bytes, cudaHostAllocMapped), "pinning host memory");
  return PinnedMemory(static_cast<std::byte*>(start));
}

inline GpuStream create_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return GpuStream(stream);
}

inline GpuEvent create_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "creating an event");
  return GpuEvent(event);
}

}  // namespace gridrun
