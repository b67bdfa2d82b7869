// Registering device code, and launching kernels.
#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/stopwatch.hpp"
#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

constexpr int heap_limit = 2;                // cudaLimitMallocHeapSize
constexpr int dynamic_shared_attribute = 8;  // cudaFuncAttributeMaxDynamicSharedMemorySize
constexpr int architecture = 90;

// `<<<...>>>` leaves these here for the kernel's stub.
std::vector<LaunchConfiguration>& pushed_configurations() {
  static thread_local std::vector<LaunchConfiguration> configurations;
  return configurations;
}

Status status_of(ptx::Ending ending) {
  switch (ending) {
    case ptx::Ending::finished: return Status::success;
    case ptx::Ending::stray_access:
    case ptx::Ending::invalid_address: return Status::illegal_address;
    case ptx::Ending::misaligned_access: return Status::misaligned_address;
    case ptx::Ending::failed_assertion: return Status::assertion;
    case ptx::Ending::trap: return Status::launch_failure;
    case ptx::Ending::unsupported: return Status::not_supported;
    default: return Status::launch_timeout;
  }
}

std::uint64_t dynamic_shared_limit(Runtime& runtime, const void* function) {
  const std::uint64_t static_bytes = runtime.kernel_at(function).static_shared_bytes();
  return runtime.symbols.at(function).most_dynamic_shared_bytes.value_or(
      ptx::limits::shared_per_block - std::min(static_bytes, ptx::limits::shared_per_block));
}

// As on a GPU, a kernel's fault is the result of the calls that follow the launch.
void run_kernel(Runtime& runtime, const ptx::Kernel& kernel, ptx::Launch launch) {
  if (runtime.fault != Status::success) return;
  launch.watcher = runtime.watcher;
  Report& report = runtime.report;
  if (!launch.watcher.carry_on) {
    launch.watcher.carry_on = [&](const ptx::Progress& progress) {
      if (std::exchange(report.in_long_launch, !progress.waiting) == progress.waiting)
        runtime.save_report();
      return true;
    };
  }
  if (runtime.limits.contains(heap_limit)) launch.heap_bytes = runtime.limits[heap_limit];
  const Stopwatch running;
  ptx::LaunchResult result = ptx::run(kernel, launch, runtime.memory);
  const double before =
      std::exchange(report.seconds_in_kernels, report.seconds_in_kernels + running.seconds());
  const bool is_due = std::floor(10 * before) < std::floor(10 * report.seconds_in_kernels);
  if (!result.printed.empty()) {
    std::fwrite(result.printed.data(), 1, result.printed.size(), stdout);
    std::fflush(stdout);
  }
  for (ptx::Finding& finding : result.findings) runtime.add_finding(std::move(finding));
  report.thread_instructions += result.thread_instructions;
  report.cancelled |= result.ending == ptx::Ending::cancelled;
  if (result.unsupported) report.cannot_run = result.unsupported;
  if (!kernel.may_differ_because.empty()) report.may_differ_because = kernel.may_differ_because;
  runtime.fault = status_of(result.ending);
  if (std::exchange(report.in_long_launch, false) || is_due || runtime.fault != Status::success) {
    runtime.save_report();
  }
}

void check_launch(Runtime& runtime, const void* function, const ptx::Launch& launch) {
  const ptx::Kernel& kernel = runtime.kernel_at(function);
  std::optional<std::string> why = ptx::why_not_launch(kernel, launch);
  if (const std::uint64_t limit = dynamic_shared_limit(runtime, function);
      !why && launch.shape.shared_bytes > limit) {
    why =
        fmt::format("{} bytes of dynamic shared memory need cudaFuncSetAttribute: the limit is {}",
                    launch.shape.shared_bytes, limit);
  }
  if (!why) return;
  runtime.report.failed_launch = fmt::format("'{}' was not launched: {}", kernel.name, *why);
  const bool too_large = launch.cooperative && why->starts_with("a cooperative");
  throw Failure(too_large ? Status::cooperative_launch_too_large : Status::invalid_value, *why);
}

}  // namespace

void launch_kernel(Runtime& runtime, const void* function, const LaunchConfiguration& configuration,
                   void** arguments, bool cooperative) {
  const ptx::Kernel& kernel = runtime.kernel_at(function);
  const auto& [grid, block, shared_bytes, stream, attributes, attribute_count] = configuration;
  ptx::Launch launch{.shape = {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes},
                     .parameters = std::vector<std::byte>(kernel.parameter_bytes),
                     .cooperative = cooperative};
  for (const LaunchAttribute& attribute : std::span(attributes, attribute_count)) {
    const auto& value = attribute.value;
    if (attribute.id == LaunchAttribute::cooperative) launch.cooperative = value[0] != 0;
    if (attribute.id == LaunchAttribute::cluster_extent && value[0] * value[1] * value[2] > 1) {
      runtime.refuse(
          fmt::format("'{}' is launched in clusters, which are not supported", kernel.name));
    }
  }
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto [offset, size] = kernel.parameters[i];
    std::memcpy(launch.parameters.data() + offset, (&required(arguments))[i], size);
  }
  check_launch(runtime, function, launch);
  runtime.enqueue(stream, [&runtime, &kernel, launch] { run_kernel(runtime, kernel, launch); });
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's own code calls these
GRIDRUN_API Binary* __cudaRegisterFatBinary(const void* image) {
  Binary* binary = nullptr;
  host_call([&](Runtime& runtime) { binary = runtime.binaries.add({image}); });
  return binary;
}

GRIDRUN_API void __cudaRegisterFatBinaryEnd(Binary*) {}

GRIDRUN_API void __cudaUnregisterFatBinary(Binary* binary) {
  // A whole program is ending, and destructors of its static objects may still use its variables.
  if (std::getenv(report_variable)) return;
  host_call([&](Runtime& runtime) { runtime.unload(binary); });
}

GRIDRUN_API void __cudaRegisterFunction(Binary* binary, const void* on_host, char*,
                                        const char* name) {
  host_call([&](Runtime& runtime) {
    runtime.symbols.insert_or_assign(on_host, DeviceSymbol{binary, name});
  });
}

GRIDRUN_API void __cudaRegisterVar(Binary* binary, const void* on_host, char*, const char* name) {
  __cudaRegisterFunction(binary, on_host, nullptr, name);
}

GRIDRUN_API void __cudaRegisterManagedVar(Binary* binary, void** on_host, char*, const char* name) {
  host_call([&](Runtime& runtime) {
    const ptx::Allocation* variable = runtime.module_of(*binary).find_variable(name);
    *on_host = required(variable).data;
    runtime.symbols.insert_or_assign(*on_host, DeviceSymbol{binary, name});
  });
}

GRIDRUN_API char __cudaInitModule(Binary*) { return 1; }

GRIDRUN_API unsigned __cudaPushCallConfiguration(Extent3 grid, Extent3 block,
                                                 std::size_t shared_bytes, Stream* stream) {
  pushed_configurations().push_back({grid, block, shared_bytes, stream});
  return 0;
}

GRIDRUN_API Status __cudaPopCallConfiguration(Extent3* grid, Extent3* block,
                                              std::size_t* shared_bytes, Stream** stream) {
  if (pushed_configurations().empty()) return last_error() = Status::invalid_configuration;
  const LaunchConfiguration& last = pushed_configurations().back();
  *grid = last.grid;
  *block = last.block;
  *shared_bytes = last.shared_bytes;
  *stream = last.stream;
  pushed_configurations().pop_back();
  return Status::success;
}

// A kernel's handle is its host address.
GRIDRUN_API Status __cudaGetKernel(const void** handle, const void* function) {
  *handle = function;
  return Status::success;
}

GRIDRUN_API Status cudaGetKernel(const void** handle, const void* function) {
  return __cudaGetKernel(handle, function);
}

GRIDRUN_API Status cudaLaunchKernel(const void* function, Extent3 grid, Extent3 block,
                                    void** arguments, std::size_t shared_bytes, Stream* stream) {
  return api_call([&](Runtime& runtime) {
    launch_kernel(runtime, function, {grid, block, shared_bytes, stream}, arguments, false);
  });
}

GRIDRUN_API Status __cudaLaunchKernel(const void* function, Extent3 grid, Extent3 block,
                                      void** arguments, std::size_t shared_bytes, Stream* stream) {
  return cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)

GRIDRUN_API Status cudaLaunchCooperativeKernel(const void* function, Extent3 grid, Extent3 block,
                                               void** arguments, std::size_t shared_bytes,
                                               Stream* stream) {
  return api_call([&](Runtime& runtime) {
    launch_kernel(runtime, function, {grid, block, shared_bytes, stream}, arguments, true);
  });
}

GRIDRUN_API Status cudaLaunchKernelExC(const LaunchConfiguration* configuration,
                                       const void* function, void** arguments) {
  return api_call([&](Runtime& runtime) {
    launch_kernel(runtime, function, required(configuration), arguments, false);
  });
}

GRIDRUN_API Status cudaFuncGetAttributes(FunctionAttributes* attributes, const void* function) {
  return api_call([&](Runtime& runtime) {
    const ptx::Kernel& kernel = runtime.kernel_at(function);
    // Only ptxas knows the registers. 32 is the most that limits no launch.
    required(attributes) = {
        .shared_bytes = kernel.static_shared_bytes(),
        .local_bytes = kernel.entry->local_bytes,
        .most_threads = static_cast<int>(kernel.most_threads()),
        .registers = 32,
        .ptx_version = architecture,
        .binary_version = architecture,
        .most_dynamic_shared_bytes = static_cast<int>(dynamic_shared_limit(runtime, function)),
        .preferred_carveout = -1};
  });
}

GRIDRUN_API Status cudaFuncGetName(const char** name, const void* function) {
  return api_call([&](Runtime& runtime) {
    required(name) = runtime.symbol_at(function, Status::invalid_device_function).name.c_str();
  });
}

GRIDRUN_API Status cudaFuncSetAttribute(const void* function, int attribute, int value) {
  return api_call([&](Runtime& runtime) {
    const std::uint64_t static_bytes = runtime.kernel_at(function).static_shared_bytes();
    if (attribute != dynamic_shared_attribute) return;
    if (value < 0 || static_bytes + value > ptx::limits::shared_per_block_on_request) {
      throw Failure(Status::invalid_value);
    }
    runtime.symbols.at(function).most_dynamic_shared_bytes = value;
  });
}

GRIDRUN_API Status cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                                 int threads,
                                                                 std::size_t shared_bytes) {
  return api_call([&](Runtime& runtime) {
    const bool fits = shared_bytes <= dynamic_shared_limit(runtime, function);
    const std::uint64_t resident =
        ptx::resident_blocks_per_multiprocessor(runtime.kernel_at(function), threads, shared_bytes);
    required(blocks) = fits ? static_cast<int>(resident) : 0;
  });
}

GRIDRUN_API Status cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* function, int threads, std::size_t shared_bytes, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

}  // namespace gridrun::runtime
