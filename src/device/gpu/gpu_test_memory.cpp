#include "device/gpu/gpu_test_memory.hpp"

#include "base/blocking_call.hpp"
#include "device/devices.hpp"
#include "device/gpu/gpu_memory.hpp"
#include "kernels/word_patterns.hpp"

namespace gridrun {

GpuTestMemory::GpuTestMemory(int gpu, GpuTimer& timer) : gpu_(gpu), timer_(timer) {
  const BlockingCall call(BlockingStep::allocating);
  select_gpu(gpu);
  wrong_ = allocate_gpu_memory(sizeof(WrongWords));
  launch_write_pattern({.load_only = true}, nullptr, 0, {});
  launch_check_pattern({.load_only = true}, nullptr, 0, {}, nullptr);
}

Bytes GpuTestMemory::allocate(MemoryPlace place, std::uint64_t bytes) {
  if (place == MemoryPlace::peer) return allocate_on_peer(bytes);
  const BlockingCall call(BlockingStep::allocating);
  return {place == MemoryPlace::host
              ? pinned_blocks_.emplace_back(allocate_pinned_memory(bytes)).get()
              : blocks_.emplace_back(allocate_gpu_memory(bytes)).get(),
          bytes};
}

Bytes GpuTestMemory::allocate_on_peer(std::uint64_t bytes) {
  const int peer = (gpu_ + 1) % count_gpus();
  if (peer == gpu_) return {};
  const BlockingCall call(BlockingStep::allocating);
  // Where the two cannot reach each other, the driver copies through the host.
  cudaDeviceEnablePeerAccess(peer, 0);
  // A GPU in exclusive mode admits only its own worker.
  void* start = nullptr;
  const bool has_block =
      cudaSetDevice(peer) == cudaSuccess && cudaMalloc(&start, bytes) == cudaSuccess;
  cudaGetLastError();
  select_gpu(gpu_);
  if (!has_block) return {};
  return {blocks_.emplace_back(static_cast<std::byte*>(start)).get(), bytes};
}

double GpuTestMemory::write(MemoryPlace place, Bytes block, WordPattern pattern) {
  if (place == MemoryPlace::host) return host_.write(place, block, pattern);
  return timer_.time(
      [&](const LaunchStream& queue) {
        launch_write_pattern(queue, block.data(), block.size() / sizeof(std::uint64_t), pattern);
      },
      {});
}

PatternCheck GpuTestMemory::check(MemoryPlace place, ConstBytes block, WordPattern pattern) {
  if (place == MemoryPlace::host) return host_.check(place, block, pattern);
  PatternCheck found;
  const auto copy_findings = [&](void* to, const void* from) {
    cudaStream_t stream = timer_.queue().stream;
    check_cuda(cudaMemcpyAsync(to, from, sizeof(WrongWords), cudaMemcpyDefault, stream), "copying");
    check_cuda(cudaStreamSynchronize(stream), "copying");
  };
  copy_findings(wrong_.get(), &found.wrong);
  found.milliseconds = timer_.time(
      [&](const LaunchStream& queue) {
        launch_check_pattern(queue, block.data(), block.size() / sizeof(std::uint64_t), pattern,
                             reinterpret_cast<WrongWords*>(wrong_.get()));
      },
      {});
  copy_findings(&found.wrong, wrong_.get());
  return found;
}

double GpuTestMemory::copy(Bytes to, ConstBytes from) {
  return timer_.time(
      [&](const LaunchStream& queue) {
        check_cuda(
            cudaMemcpyAsync(to.data(), from.data(), to.size(), cudaMemcpyDefault, queue.stream),
            "copying");
      },
      {});
}

}  // namespace gridrun
