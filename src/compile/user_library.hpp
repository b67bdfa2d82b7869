// A user's source file, compiled and loaded into this process.
#pragma once

#include <memory>

#include "compile/kernel_cache.hpp"

namespace gridrun {

class UserLibrary {
 public:
  // Throws CaseFailure if it does not compile or load.
  UserLibrary(const KernelVariant& variant, int architecture);

  [[nodiscard]] const CompiledKernel& compiled() const { return *compiled_; }

  // Calls one of the functions that the wrapper exports.
  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address_of(name))(arguments...);
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  std::shared_ptr<const CompiledKernel> compiled_;
  void* handle_ = nullptr;
};

// These throw BadInput where the job does not fit the code. A build that failed fits anything.
void check_call(const UserKernel& kernel, const CompiledKernel& built,
                std::span<const Buffer> buffers);
void check_call(const HostFunction& function, const CompiledKernel& built,
                std::span<const Buffer> buffers);

}  // namespace gridrun
