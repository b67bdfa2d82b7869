#include "device/device.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/shape.hpp"

namespace gridrun {

std::vector<std::uint64_t> arena_offsets(std::span<const std::uint64_t> sizes) {
  std::vector<std::uint64_t> offsets = {0};
  for (const std::uint64_t size : sizes) {
    offsets.push_back(
        saturating_add(offsets.back(), saturating_multiply(ceil_div(size, 256), 256)));
  }
  return offsets;
}

bool has_nvidia_driver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

#if !GRIDRUN_WITH_GPU

int count_gpus() {
  throw MachineFailure(
      "no GPU can be used: this gridrun was built without a CUDA toolkit. Rebuild it with nvcc in "
      "PATH, or pass --device cpu");
}

std::vector<DeviceInfo> list_gpus() { return std::vector<DeviceInfo>(count_gpus()); }

std::unique_ptr<Device> open_gpu(int /*index*/) {
  count_gpus();
  return nullptr;
}

std::string driver_version() { return ""; }

#endif

}  // namespace gridrun
