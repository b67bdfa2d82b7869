#include "device/gpu/gpu_user_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compile/user_library.hpp"

namespace gridrun {
namespace {

// ptxas reports on each function: "... N bytes spill stores".
std::optional<std::uint64_t> spill_bytes_of(const std::string& report, const char* mangled_name) {
  if (!mangled_name) return std::nullopt;
  constexpr std::string_view before = "bytes stack frame, ";
  const std::string heading = fmt::format("Function properties for {}\n", mangled_name);
  const std::size_t at = report.find(before, report.find(heading));
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(report.substr(at + before.size()));
}

class GpuUserKernel : public LoadedProgram {
 public:
  GpuUserKernel(const UserKernel& kernel, const LaunchShape& shape, std::span<const Buffer> buffers,
                const DeviceInfo& gpu, GpuTimer& timer)
      : kernel_(kernel),
        shape_(shape),
        buffers_(buffers),
        timer_(timer),
        library_(kernel.variant, gpu.architecture) {
    check_call(kernel, library_.compiled(), buffers);
    load_onto(gpu);
  }

  [[nodiscard]] std::optional<KernelResources> resources() const override { return resources_; }

  std::optional<LaunchShape> prepare(const BufferPointers&) override {
    return has_work() ? std::optional(shape_) : std::nullopt;
  }

  RunReport run(const BufferPointers& pointers, const RunOptions& options) override {
    if (!has_work()) return {};
    set_symbols(pointers);
    PackedArguments packed(library_.compiled().kernel_parameters, kernel_.arguments,
                           pointers.buffers);
    const auto& [grid, block, shared] = shape_;
    const std::array<unsigned long long, 7> sizes = {grid.x,  grid.y,  grid.z, block.x,
                                                     block.y, block.z, shared};
    const auto launch = [&](const Queue& queue) {
      call("launching the kernel", "gridrun_launch", sizes.data(), packed.pointers(), queue.stream);
    };
    return {timer_.time(launch, options)};
  }

 private:
  // `doing` is as for check_cuda.
  template <class... Arguments>
  void call(const char* doing, const char* name, Arguments... arguments) const {
    check_cuda(library_.call<cudaError_t>(name, arguments...), doing);
  }

  [[nodiscard]] bool has_work() const {
    return std::ranges::any_of(
        buffers_, [](const Buffer& buffer) { return buffer.is_output && buffer.count() > 0; });
  }

  void load_onto(const DeviceInfo& gpu) {
    std::array<unsigned long long, 4> figures{};
    const char* mangled_name = nullptr;
    call("loading the kernel", "gridrun_inspect", figures.data(), &mangled_name);
    const auto [registers, static_shared, local, most_threads] = figures;
    if (shape_.block.volume() > most_threads) {
      throw CaseFailure(Reason::launch,
                        fmt::format("the block has {} threads, but this kernel's limit is {}: it "
                                    "uses {} registers a thread, or has __launch_bounds__",
                                    shape_.block.volume(), most_threads, registers));
    }
    if (shape_.shared_bytes + static_shared > gpu.max_shared_bytes) {
      throw CaseFailure(
          Reason::launch,
          fmt::format("the block needs {} bytes of shared memory ({} static), but this "
                      "GPU's limit is {}",
                      shape_.shared_bytes + static_shared, static_shared, gpu.max_shared_bytes));
    }
    call("reserving shared memory", "gridrun_reserve_shared",
         static_cast<int>(shape_.shared_bytes));
    resources_ = {registers, static_shared, local,
                  spill_bytes_of(library_.compiled().report, mangled_name)};
  }

  void set_symbols(const BufferPointers& pointers) const {
    auto* const stream = timer_.queue().stream;
    for (std::size_t i = 0; i < kernel_.symbols.size(); ++i) {
      const std::size_t input = kernel_.symbols[i].buffer.value_or(0);
      void* address = nullptr;
      call("finding a symbol", "gridrun_symbol", static_cast<int>(i), &address);
      // The rest is cleared, or it would keep what an earlier launch put there.
      check_cuda(cudaMemsetAsync(address, 0, library_.compiled().symbols[i].symbol_bytes, stream),
                 "setting a symbol");
      check_cuda(cudaMemcpyAsync(address, pointers.buffers[input], buffers_[input].bytes(),
                                 cudaMemcpyDefault, stream),
                 "setting a symbol");
    }
  }

  const UserKernel& kernel_;
  LaunchShape shape_;
  std::span<const Buffer> buffers_;
  GpuTimer& timer_;
  UserLibrary library_;
  KernelResources resources_;
};

}  // namespace

std::unique_ptr<LoadedProgram> load_user_kernel(const UserKernel& kernel, const LaunchShape& shape,
                                                std::span<const Buffer> buffers,
                                                const DeviceInfo& gpu, GpuTimer& timer) {
  return std::make_unique<GpuUserKernel>(kernel, shape, buffers, gpu, timer);
}

}  // namespace gridrun
