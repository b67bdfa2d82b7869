// A job's kernel or launcher, loaded and ready to call on any device. Its library has a CUDA
// runtime of its own, and each `int` here is a cudaError_t from that one.
#pragma once

#include "case/measurements.hpp"
#include "compile/user_library.hpp"

namespace gridrun {

// A variable that an input is copied into.
struct SymbolPlace {
  void* address = nullptr;
  std::uint64_t bytes = 0;
};

struct KernelLimits {
  KernelResources resources;
  std::uint64_t most_threads = 0;
};

class UserCall {
 public:
  // `variant` is the kernel's own, as the device wants it built. `kernel` outlives this.
  UserCall(const UserKernel& kernel, const KernelVariant& variant, int architecture,
           std::span<const Buffer> buffers);

  [[nodiscard]] bool is_launcher() const { return kernel_.is_launcher; }

  // These two are not for a launcher.
  [[nodiscard]] int inspect(KernelLimits& limits) const;
  [[nodiscard]] int reserve_shared(std::uint64_t bytes) const;

  // Starts the runtime, and calls the job's `setup` if it has one.
  [[nodiscard]] int setup() const;
  // `index` is into the kernel's `symbols`.
  [[nodiscard]] int find_symbol(std::size_t index, SymbolPlace& place) const;
  // A launcher has no use for `shape`. An error that it returns is thrown, as a CaseFailure; one it
  // left behind is returned.
  [[nodiscard]] int launch(const LaunchShape& shape, std::span<std::byte* const> buffers,
                           void* stream) const;

 private:
  [[nodiscard]] int call_host(const CppFunction& function, void** arguments) const;

  const UserKernel& kernel_;
  UserLibrary library_;
  const CppFunction& function_;
};

// The overload of a host reference that is called, and the arguments that it takes.
struct ReferenceCall {
  const CppFunction& function;
  std::vector<Argument> arguments;
};
ReferenceCall fit_reference(const HostFunction& function, const CompiledKernel& built,
                            std::span<const Buffer> buffers);

// These throw BadInput where the job does not fit the code. A build that failed fits anything.
void check_call(const UserKernel& kernel, const CompiledKernel& built,
                std::span<const Buffer> buffers);
void check_call(const HostFunction& function, const CompiledKernel& built,
                std::span<const Buffer> buffers);

}  // namespace gridrun
