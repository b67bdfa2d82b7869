// A stand-in GPU for searches: the CPU, with times that follow from a built-in's launch shape.
#pragma once

#include "device/devices.hpp"

namespace gridrun::test {

// What a launch with this many blocks does. The first three are the fastest of all.
constexpr std::uint64_t grid_that_skips_work = 101;
constexpr std::uint64_t grid_that_works_once = 102;
constexpr std::uint64_t grid_that_is_lucky_once = 103;  // and slow in any later case
constexpr std::uint64_t grid_that_cannot_launch = 104;

// Other shapes take the least time with 5 blocks of 96 threads, and nearly as little with 6.
inline double stand_in_milliseconds(const LaunchShape& shape) {
  const auto blocks = static_cast<double>(shape.grid.x);
  return 1 + std::abs((static_cast<double>(shape.block.x) - 96) / 320) +
         (blocks > 5 ? 0.005 + ((blocks - 6) / 10) : (5 - blocks) / 10);
}

class TimedProgram : public LoadedProgram {
 public:
  TimedProgram(std::unique_ptr<LoadedProgram> real, const LaunchShape& shape, bool is_lucky)
      : real_(std::move(real)), shape_(shape), is_lucky_(is_lucky) {}

  std::optional<LaunchShape> prepare(const BufferPointers& pointers) override {
    return real_->prepare(pointers);
  }

  RunReport run(const BufferPointers& pointers, const RunOptions& options) override {
    const std::uint64_t grid = shape_.grid.x;
    if (grid == grid_that_cannot_launch) throw CaseFailure(Reason::launch, "too many registers");
    const bool is_idle =
        grid == grid_that_skips_work || (grid == grid_that_works_once && launches_++ > 0);
    if (!is_idle) real_->run(pointers, options);
    return {is_idle || is_lucky_ ? 0.01 : stand_in_milliseconds(shape_)};
  }

 private:
  std::unique_ptr<LoadedProgram> real_;
  LaunchShape shape_;
  bool is_lucky_;
  int launches_ = 0;
};

class TimedGpu : public Device {
 public:
  [[nodiscard]] std::optional<std::string> cannot_run(const Program&) const override { return {}; }
  [[nodiscard]] const KernelVersion& version_of(const BuiltinKernel& kernel) const override {
    return cpu_->version_of(kernel);
  }
  [[nodiscard]] bool uses_host_memory() const override { return true; }
  const DeviceInfo& info() override { return cpu_->info(); }
  Memory& memory() override { return cpu_->memory(); }
  std::unique_ptr<TestMemory> test_memory() override { return cpu_->test_memory(); }
  BuiltProgram build(const KernelVariant& variant, const std::filesystem::path& folder) override {
    return cpu_->build(variant, folder);
  }
  std::optional<Telemetry> telemetry() override { return {}; }

  std::unique_ptr<LoadedProgram> load(const Program& program,
                                      std::span<const Buffer> buffers) override {
    const LaunchShape shape = program.launch.value_or(LaunchShape());
    const bool is_lucky =
        shape.grid.x == grid_that_is_lucky_once && !std::exchange(was_lucky_, true);
    return std::make_unique<TimedProgram>(cpu_->load(program, buffers), shape, is_lucky);
  }

 private:
  std::unique_ptr<Device> cpu_ = open_cpu();
  bool was_lucky_ = false;
};

}  // namespace gridrun::test
