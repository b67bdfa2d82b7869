#include "device/gpu/gpu_timer.hpp"

#include "kernels/harness.hpp"

namespace gridrun {

GpuTimer::GpuTimer(LaunchStream queue, const DeviceInfo& gpu) : queue_(queue), gpu_(gpu) {
  // CUDA loads a kernel on first use, and that would wait behind the gate.
  fill_shared({.load_only = true}, SharedMemory::poison);
}

void GpuTimer::fill_shared(const LaunchStream& queue, SharedMemory content) const {
  if (content == SharedMemory::as_left) return;
  launch_fill_shared(queue, content == SharedMemory::zeros, gpu_.multiprocessors,
                     gpu_.max_shared_bytes);
}

double GpuTimer::time(const std::function<void(const LaunchStream&)>& launch,
                      const RunOptions& options) {
  if (options.cold_cache) flush_cache();
  auto* const gate = reinterpret_cast<volatile unsigned*>(gate_.get());
  *gate = 0;
  launch_gate(queue_, gate);
  fill_shared(queue_, options.shared);
  check_cuda(cudaEventRecord(start_.get(), queue_.stream), "starting the timer");
  launch(queue_);
  check_cuda(cudaEventRecord(stop_.get(), queue_.stream), "running the kernel");
  *gate = 1;
  check_cuda(cudaStreamSynchronize(queue_.stream), "running the kernel");
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the timer");
  return milliseconds;
}

void GpuTimer::flush_cache() {
  if (!cache_filler_) cache_filler_ = allocate_gpu_memory(gpu_.l2_bytes);
  check_cuda(cudaMemsetAsync(cache_filler_.get(), 0, gpu_.l2_bytes, queue_.stream),
             "clearing the cache");
}

}  // namespace gridrun
