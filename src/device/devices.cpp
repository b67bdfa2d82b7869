#include "device/devices.hpp"

#include "base/error.hpp"

namespace gridrun {

bool chooses_gpu(const DeviceChoice& choice) {
  return choice.kind == DeviceChoice::Kind::automatic ? has_nvidia_driver()
                                                      : choice.kind != DeviceChoice::Kind::cpu;
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  return chooses_gpu(choice) ? open_gpu(choice.index) : open_cpu();
}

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
#endif

}  // namespace gridrun
