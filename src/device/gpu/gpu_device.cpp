#include <fmt/format.h>

#include <future>

#include "base/blocking_call.hpp"
#include "base/text.hpp"
#include "compile/nvcc.hpp"
#include "device/built_program.hpp"
#include "device/gpu/gpu_list.hpp"
#include "device/gpu/gpu_memory.hpp"
#include "device/gpu/gpu_test_memory.hpp"
#include "device/gpu/gpu_user_kernel.hpp"
#include "device/gpu/telemetry.hpp"
#include "device/loaded_builtin.hpp"

namespace gridrun {
namespace {

// All that needs a CUDA context.
struct StartedGpu {
  explicit StartedGpu(int index)
      : info(query_gpu(index)), memory(index), timer(memory.queue(), info) {}

  DeviceInfo info;
  GpuMemory memory;
  GpuTimer timer;
};

std::unique_ptr<StartedGpu> start_gpu(int index) {
  const BlockingCall call(BlockingStep::starting);
  const int count = count_gpus();
  if (index >= count) {
    throw MachineFailure(fmt::format("there is no gpu:{}: this process sees {}, numbered from 0",
                                     index, counted(count, "GPU")));
  }
  try {
    select_gpu(index);
    return std::make_unique<StartedGpu>(index);
  } catch (const CaseFailure& failure) {
    throw MachineFailure(fmt::format("gpu:{} does not work: {}", index, failure.what()));
  }
}

// Or a whole program would fail at its first CUDA call, and be blamed for it.
void require_driver_for_own_code() {
  static const std::string toolkit = nvcc_version();
  static const Driver driver = installed_driver();
  driver.require_for_nvcc(toolkit);
}

class GpuDevice : public Device {
 public:
  explicit GpuDevice(int index)
      : index_(index), start_(std::async(std::launch::async, start_gpu, index)) {}

  [[nodiscard]] std::optional<std::string> cannot_run(const Program&) const override {
    return std::nullopt;
  }
  [[nodiscard]] const KernelVersion& version_of(const BuiltinKernel& kernel) const override {
    return kernel.gpu;
  }
  [[nodiscard]] bool uses_host_memory() const override { return false; }

  const DeviceInfo& info() override { return started().info; }
  Memory& memory() override { return started().memory; }
  std::unique_ptr<TestMemory> test_memory() override {
    return std::make_unique<GpuTestMemory>(index_, started().timer);
  }

  std::unique_ptr<LoadedProgram> load(const Program& program,
                                      std::span<const Buffer> buffers) override {
    StartedGpu& gpu = started();
    select_gpu(index_);  // it was started by another thread
    if (const UserKernel* const kernel = program.user_kernel()) {
      require_driver_for_own_code();
      return load_user_kernel(*kernel, program.launch.value_or(LaunchShape()), buffers, gpu.info,
                              gpu.timer);
    }
    return std::make_unique<LoadedBuiltin>(std::get<BuiltinKernel>(program.code).gpu,
                                           std::bind_front(&GpuTimer::time, &gpu.timer));
  }

  BuiltProgram build(const KernelVariant& variant, const std::filesystem::path&) override {
    const int architecture = info().architecture;
    require_driver_for_own_code();
    return build_program(variant, architecture);
  }
  std::optional<Telemetry> telemetry() override {
    const std::string& uuid = info().identity.uuid;
    const BlockingCall call(BlockingStep::telemetry);
    return read_telemetry(uuid);
  }

  void release() override {
    std::ignore = started();
    const BlockingCall call(BlockingStep::allocating);
    select_gpu(index_);
    cudaDeviceReset();  // this process's context, not the GPU
  }

 private:
  // Through a copy, since several threads may wait at once.
  [[nodiscard]] StartedGpu& started() const { return *std::shared_future(start_).get(); }

  int index_;
  std::shared_future<std::unique_ptr<StartedGpu>> start_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int index) { return std::make_unique<GpuDevice>(index); }

}  // namespace gridrun
