#include "compile/user_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/invariant.hpp"

namespace gridrun {

UserLibrary::UserLibrary(const KernelVariant& variant, int architecture)
    : compiled_(compile_kernel(variant, architecture)) {
  if (!compiled_->errors.empty()) throw CaseFailure(Reason::compile, compiled_->errors);
  handle_ = dlopen(compiled_->library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle_) {
    throw CaseFailure(Reason::compile, fmt::format("cannot load the build of '{}': {}",
                                                   variant.file.native(), dlerror()));
  }
}

void* UserLibrary::address_of(const char* name) const {
  void* const address = dlsym(handle_, name);
  GRIDRUN_INVARIANT(address != nullptr);
  return address;
}

void check_call(const UserKernel& kernel, const CompiledKernel& built,
                std::span<const Buffer> buffers) {
  if (!built.errors.empty()) return;
  check_arguments(kernel.variant.kernel, built.kernel_parameters, kernel.arguments, buffers);
  for (std::size_t i = 0; i < kernel.symbols.size(); ++i) {
    check_symbol(kernel.variant.symbols[i], built.symbols.at(i), kernel.symbols[i],
                 buffers[kernel.symbols[i].buffer.value_or(0)]);
  }
}

void check_call(const HostFunction& function, const CompiledKernel& built,
                std::span<const Buffer> buffers) {
  if (!built.errors.empty()) return;
  check_arguments(function.variant.function, built.function_parameters, function.arguments,
                  buffers);
}

}  // namespace gridrun
