#include "base/host.hpp"
#include "base/stopwatch.hpp"
#include "device/cpu/cpu_memory.hpp"
#include "device/cpu/host_test_memory.hpp"
#include "device/cpu/interpreted_kernel.hpp"
#include "device/cpu/interpreted_program.hpp"
#include "device/cpu/interpreter_library.hpp"
#include "device/devices.hpp"
#include "device/loaded_builtin.hpp"

namespace gridrun {
namespace {

double time_on_cpu(const CpuMemory& memory, const std::function<void(const LaunchStream&)>& launch,
                   const RunOptions& options) {
  if (options.cold_cache) memory.flush_cache();
  const Stopwatch stopwatch;
  launch({});
  return stopwatch.seconds() * 1e3;
}

class CpuDevice : public Device {
 public:
  [[nodiscard]] std::optional<std::string> cannot_run(const Program&) const override {
    return std::nullopt;
  }
  [[nodiscard]] const KernelVersion& version_of(const BuiltinKernel& kernel) const override {
    return kernel.cpu;
  }
  [[nodiscard]] bool uses_host_memory() const override { return true; }

  const DeviceInfo& info() override { return info_; }
  Memory& memory() override { return memory_; }
  std::unique_ptr<TestMemory> test_memory() override { return std::make_unique<HostTestMemory>(); }
  std::unique_ptr<LoadedProgram> load(const Program& program,
                                      std::span<const Buffer> buffers) override {
    if (program.user_kernel()) return load_interpreted(program, buffers);
    return std::make_unique<LoadedBuiltin>(std::get<BuiltinKernel>(program.code).cpu,
                                           std::bind_front(time_on_cpu, std::cref(memory_)));
  }
  BuiltProgram build(const KernelVariant& variant, const Path& folder) override {
    return build_interpreted(variant, folder);
  }
  std::optional<Telemetry> telemetry() override { return std::nullopt; }

 private:
  DeviceInfo info_{.identity = {"cpu", cpu_name()}, .runtime_folder = runtime_folder()};
  CpuMemory memory_;
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace gridrun
