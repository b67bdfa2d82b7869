// A user's source file, compiled and loaded into this process. Each one is a fresh load, so its
// static and `__device__` variables are as the source sets them.
#pragma once

#include <memory>

#include "compile/kernel_cache.hpp"

namespace gridrun {

class UserLibrary {
 public:
  // Throws CaseFailure if it does not compile or load.
  UserLibrary(const KernelVariant& variant, int architecture);
  UserLibrary(const UserLibrary&) = delete;
  UserLibrary& operator=(const UserLibrary&) = delete;
  ~UserLibrary();

  [[nodiscard]] const CompiledKernel& compiled() const { return *compiled_; }

  // Calls one of the functions that the wrapper exports.
  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address_of(name))(arguments...);
  }

  // Calls a host function of the user's, and returns its cudaError_t, or 0 if it returns none.
  // What it throws becomes a CaseFailure that names it as `what`.
  int call_function(const CppFunction& function, void** arguments, std::string_view what) const;

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  std::shared_ptr<const CompiledKernel> compiled_;
  void* handle_ = nullptr;
};

}  // namespace gridrun
