#include "ops/kernel_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "base/error.hpp"

#if GRIDRUN_WITH_GPU
#include "kernels/cuda_check.hpp"
#endif

namespace gridrun {
namespace {

void check_library_call([[maybe_unused]] int status, [[maybe_unused]] const char* doing) {
#if GRIDRUN_WITH_GPU
  check_cuda(static_cast<cudaError_t>(status), doing);
#endif
}

// ptxas reports on each function: "... N bytes spill stores".
std::optional<std::uint64_t> spill_bytes_of(const std::string& report, const char* mangled_name) {
  if (!mangled_name) return std::nullopt;
  constexpr std::string_view before = "bytes stack frame, ";
  const std::string heading = fmt::format("Function properties for {}\n", mangled_name);
  const std::size_t at = report.find(before, report.find(heading));
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(report.substr(at + before.size()));
}

}  // namespace

KernelLibrary::KernelLibrary(const KernelVariant& variant, int architecture)
    : compiled_(compile_kernel(variant, architecture)) {
  if (!compiled_->errors.empty()) throw CaseFailure(Reason::compile, compiled_->errors);
  handle_ = dlopen(compiled_->library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle_) {
    throw CaseFailure(Reason::compile, fmt::format("cannot load the build of '{}': {}",
                                                   variant.file.native(), dlerror()));
  }
}

template <class Result, class... Arguments>
Result KernelLibrary::call(const char* name, Arguments... arguments) const {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
}

KernelResources KernelLibrary::prepare(const LaunchShape& shape, const DeviceInfo& gpu) const {
  std::array<unsigned long long, 4> figures{};
  const char* mangled_name = nullptr;
  check_library_call(call<int>("gridrun_inspect", figures.data(), &mangled_name),
                     "loading the kernel");
  const auto [registers, static_shared, local, most_threads] = figures;
  if (shape.block.volume() > most_threads) {
    throw CaseFailure(Reason::launch,
                      fmt::format("the block has {} threads, but this kernel's limit is {}: it "
                                  "uses {} registers a thread, or has __launch_bounds__",
                                  shape.block.volume(), most_threads, registers));
  }
  if (shape.shared_bytes + static_shared > gpu.max_shared_bytes) {
    throw CaseFailure(
        Reason::launch,
        fmt::format("the block needs {} bytes of shared memory ({} static), but this "
                    "GPU's limit is {}",
                    shape.shared_bytes + static_shared, static_shared, gpu.max_shared_bytes));
  }
  check_library_call(call<int>("gridrun_reserve_shared", static_cast<int>(shape.shared_bytes)),
                     "reserving shared memory");
  return {registers, static_shared, local, spill_bytes_of(compiled_->report, mangled_name)};
}

void KernelLibrary::set_symbol([[maybe_unused]] std::size_t index,
                               [[maybe_unused]] const std::byte* content,
                               [[maybe_unused]] std::size_t bytes,
                               [[maybe_unused]] Queue queue) const {
#if GRIDRUN_WITH_GPU
  void* address = nullptr;
  check_library_call(call<int>("gridrun_symbol", static_cast<int>(index), &address),
                     "finding a symbol");
  // The rest is cleared, or it would keep what an earlier case put there.
  check_cuda(cudaMemsetAsync(address, 0, compiled_->symbols[index].symbol_bytes, queue.stream),
             "setting a symbol");
  check_cuda(cudaMemcpyAsync(address, content, bytes, cudaMemcpyDefault, queue.stream),
             "setting a symbol");
#endif
}

void KernelLibrary::launch(const LaunchShape& shape, void** arguments, Queue queue) const {
  const auto& [grid, block, shared] = shape;
  const std::array<unsigned long long, 7> sizes = {grid.x,  grid.y,  grid.z, block.x,
                                                   block.y, block.z, shared};
  check_library_call(call<int>("gridrun_launch", sizes.data(), arguments, queue.stream),
                     "launching the kernel");
}

void KernelLibrary::call_reference(void** arguments) const {
  try {
    call<void>("gridrun_reference", arguments);
  } catch (const std::exception& error) {
    throw CaseFailure(Reason::fault, fmt::format("the host reference threw: {}", error.what()));
  }
}

}  // namespace gridrun
