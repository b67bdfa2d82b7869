#pragma once

// Timing for kernels that are bound by memory.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

#include "kernels/cuda_check.hpp"

namespace gridrun::bench {

// Median seconds per launch.
struct RaceTimes {
  double ours;
  double peer;

  [[nodiscard]] double speedup() const { return peer / ours; }
};

// Times two launchers on the default stream. They alternate, so that both meet the same clocks,
// temperature and cache.
inline RaceTimes race(const std::function<void()>& ours, const std::function<void()>& peer) {
  constexpr std::size_t warm_ups = 5;
  constexpr std::size_t samples = 31;
  std::array<cudaEvent_t, (2 * (warm_ups + samples)) + 1> events{};
  for (cudaEvent_t& event : events) check_cuda(cudaEventCreate(&event), "creating an event");
  ours();
  peer();
  // Holds the stream while the launches queue up, or short kernels would show the host's time.
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  check_cuda(cudaDeviceSynchronize(), "loading the kernels");
  check_cuda(cudaLaunchHostFunc(nullptr, pause, nullptr), "pausing the stream");
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (i > 0) (i % 2 == 1 ? ours : peer)();
    check_cuda(cudaEventRecord(events[i]), "recording an event");
  }
  check_cuda(cudaDeviceSynchronize(), "running the benchmark");

  const auto median_seconds = [&](std::size_t first_event) {
    std::vector<float> milliseconds(samples);
    for (std::size_t i = 0; i < samples; ++i) {
      const std::size_t start = first_event + (2 * (warm_ups + i));
      check_cuda(cudaEventElapsedTime(&milliseconds[i], events[start], events[start + 1]),
                 "reading an event");
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    return milliseconds[samples / 2] / 1e3;
  };
  const RaceTimes times{median_seconds(0), median_seconds(1)};
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  return times;
}

}  // namespace gridrun::bench
