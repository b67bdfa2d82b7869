#include "device/gpu/gpu_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/blocking_call.hpp"
#include "kernels/cuda_check.hpp"

namespace gridrun {
namespace {

std::string format_uuid(const cudaUUID_t& uuid) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(uuid.bytes), sizeof uuid.bytes);
  const auto part = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                     part(10, 6));
}

Dim3 to_dim3(const int* sizes) {
  return {static_cast<std::uint64_t>(sizes[0]), static_cast<std::uint64_t>(sizes[1]),
          static_cast<std::uint64_t>(sizes[2])};
}

}  // namespace

int count_gpus() {
  const BlockingCall call(BlockingStep::starting);
  if (!has_nvidia_driver()) {
    throw MachineFailure(
        "no GPU: this machine has no NVIDIA driver. A run that is started with --device cpu needs "
        "none");
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  const Driver driver = installed_driver();
  const std::string toolkit =
      fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  driver.require_for_gridrun(toolkit);
  if (const char* const remedy = remedy_for(status)) {
    throw MachineFailure(fmt::format(
        "the NVIDIA driver {} cannot run this gridrun, which was built with CUDA {}: {}",
        driver.text(), toolkit, remedy));
  }
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  throw MachineFailure(
      fmt::format("the NVIDIA driver has no working GPU: {}{}", cudaGetErrorString(status),
                  visible ? fmt::format(" (CUDA_VISIBLE_DEVICES='{}')", visible) : ""));
}

DeviceInfo query_gpu(int index) {
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, index);
  if (status != cudaSuccess) {
    throw MachineFailure(fmt::format("cannot query gpu:{}: {}", index, cudaGetErrorString(status)));
  }
  int kilohertz = 0;
  cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, index);
  int clock_kilohertz = 0;
  cudaDeviceGetAttribute(&clock_kilohertz, cudaDevAttrClockRate, index);
  return {.identity = {"gpu", properties.name, format_uuid(properties.uuid), index},
          .architecture = (properties.major * 10) + properties.minor,
          .driver = installed_driver().text(),
          .multiprocessors = properties.multiProcessorCount,
          .clock_mhz = clock_kilohertz / 1000,
          .memory_bytes = properties.totalGlobalMem,
          .l2_bytes = static_cast<std::uint64_t>(properties.l2CacheSize),
          .memory_gb_per_s = 2e-6 * kilohertz * properties.memoryBusWidth / 8,  // two words a tick
          .max_shared_bytes = properties.sharedMemPerBlockOptin,
          .max_block_threads = static_cast<std::uint64_t>(properties.maxThreadsPerBlock),
          .max_block = to_dim3(properties.maxThreadsDim),
          .max_grid = to_dim3(properties.maxGridSize)};
}

std::vector<DeviceInfo> list_gpus() {
  std::vector<DeviceInfo> gpus(count_gpus());
  for (int index = 0; DeviceInfo& gpu : gpus) gpu = query_gpu(index++);
  return gpus;
}

}  // namespace gridrun
