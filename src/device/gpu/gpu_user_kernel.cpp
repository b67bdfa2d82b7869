#include "device/gpu/gpu_user_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compile/device_code.hpp"
#include "compile/user_call.hpp"
#include "device/gpu/launcher_timer.hpp"

namespace gridrun {
namespace {

class GpuUserKernel : public LoadedProgram {
 public:
  GpuUserKernel(const UserKernel& kernel, const LaunchShape& shape, std::span<const Buffer> buffers,
                const DeviceInfo& gpu, GpuTimer& timer)
      : kernel_(kernel),
        shape_(shape),
        buffers_(buffers),
        timer_(timer),
        call_(kernel, kernel.variant, gpu.architecture, buffers) {
    if (call_.is_launcher()) {
      launcher_timer_.emplace();
    } else {
      load_onto(gpu);
    }
  }

  [[nodiscard]] std::optional<KernelResources> resources() const override { return resources_; }

  std::optional<LaunchShape> prepare(const BufferPointers&) override {
    return has_work() && !call_.is_launcher() ? std::optional(shape_) : std::nullopt;
  }

  RunReport run(const BufferPointers& pointers, const RunOptions& options) override {
    if (!has_work()) return {};
    // Here, so that the launch's deadline holds for it.
    if (!std::exchange(is_set_up_, true)) {
      check(call_.setup(), "running the setup");
      check_cuda(cudaDeviceSynchronize(), "running the setup");
    }
    set_symbols(pointers);
    const auto launch = [&](cudaStream_t stream) {
      check(call_.launch(shape_, pointers.buffers, stream),
            call_.is_launcher() ? "running the launcher" : "launching the kernel");
    };
    if (!launcher_timer_) {
      return {timer_.time([&](const LaunchStream& queue) { launch(queue.stream); }, options)};
    }
    timer_.time([](const LaunchStream&) {},
                options);  // readies the cache, and waits for the buffers
    return {launcher_timer_->time(launch)};
  }

 private:
  // `doing` is as for check_cuda.
  void check(int status, const char* doing) const {
    const KernelVariant& variant = kernel_.variant;
    const bool chose_its_code =
        !variant.options.empty() || !variant.flags.empty() || is_device_code(variant.file);
    if (chose_its_code && status == cudaErrorNoKernelImageForDevice) {
      throw CaseFailure(Reason::launch,
                        "the kernel was built for another architecture than this GPU's");
    }
    check_cuda(static_cast<cudaError_t>(status), doing);
  }

  [[nodiscard]] bool has_work() const {
    return std::ranges::any_of(
        buffers_, [](const Buffer& buffer) { return buffer.is_output && buffer.count() > 0; });
  }

  void load_onto(const DeviceInfo& gpu) {
    if (kernel_.grid_for) shape_.grid = kernel_.grid_for(gpu.multiprocessors);
    KernelLimits limits;
    check(call_.inspect(limits), "loading the kernel");
    const auto& [registers, static_shared, local, spilled] = limits.resources;
    if (shape_.block.volume() > limits.most_threads) {
      throw CaseFailure(Reason::launch,
                        fmt::format("the block has {} threads, but this kernel's limit is {}: it "
                                    "uses {} registers a thread, or has __launch_bounds__",
                                    shape_.block.volume(), limits.most_threads, registers));
    }
    if (shape_.shared_bytes + static_shared > gpu.max_shared_bytes) {
      throw CaseFailure(
          Reason::launch,
          fmt::format("the block needs {} bytes of shared memory ({} static), but this "
                      "GPU's limit is {}",
                      shape_.shared_bytes + static_shared, static_shared, gpu.max_shared_bytes));
    }
    check(call_.reserve_shared(shape_.shared_bytes), "reserving shared memory");
    resources_ = limits.resources;
  }

  void set_symbols(const BufferPointers& pointers) const {
    auto* const stream = timer_.queue().stream;
    for (std::size_t i = 0; i < kernel_.symbols.size(); ++i) {
      const std::size_t input = kernel_.symbols[i].buffer.value_or(0);
      SymbolPlace place;
      check(call_.find_symbol(i, place), "finding a symbol");
      // The rest is cleared, or it would keep what an earlier launch put there.
      check_cuda(cudaMemsetAsync(place.address, 0, place.bytes, stream), "setting a symbol");
      check_cuda(cudaMemcpyAsync(place.address, pointers.buffers[input], buffers_[input].bytes(),
                                 cudaMemcpyDefault, stream),
                 "setting a symbol");
    }
  }

  const UserKernel& kernel_;
  LaunchShape shape_;
  std::span<const Buffer> buffers_;
  GpuTimer& timer_;
  std::optional<LauncherTimer> launcher_timer_;  // its stream outlives the user's static objects
  UserCall call_;
  std::optional<KernelResources> resources_;
  bool is_set_up_ = false;
};

}  // namespace

std::unique_ptr<LoadedProgram> load_user_kernel(const UserKernel& kernel, const LaunchShape& shape,
                                                std::span<const Buffer> buffers,
                                                const DeviceInfo& gpu, GpuTimer& timer) {
  return std::make_unique<GpuUserKernel>(kernel, shape, buffers, gpu, timer);
}

}  // namespace gridrun
