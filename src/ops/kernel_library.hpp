#pragma once

#include "ops/kernel_cache.hpp"

namespace gridrun {

// A user's compiled file, loaded for the life of the process. Failures are CaseFailure.
class KernelLibrary {
 public:
  KernelLibrary(const KernelVariant& variant, int architecture);

  [[nodiscard]] const CompiledKernel& compiled() const { return *compiled_; }

  // Loads the kernel onto the GPU, and refuses a shape that it cannot take there.
  [[nodiscard]] KernelResources prepare(const LaunchShape& shape, const DeviceInfo& gpu) const;
  void set_symbol(std::size_t index, const std::byte* content, std::size_t bytes,
                  Queue queue) const;
  void launch(const LaunchShape& shape, void** arguments, Queue queue) const;
  void call_reference(void** arguments) const;

 private:
  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) const;

  std::shared_ptr<const CompiledKernel> compiled_;
  void* handle_ = nullptr;
};

}  // namespace gridrun
