#include "device/cpu/interpreter_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "device/devices.hpp"

namespace gridrun {

Path runtime_folder() {
  Path beside = own_executable().parent_path();
  std::error_code ignored;
  if (std::filesystem::exists(beside / runtime::library_name, ignored)) return beside;
  return beside.parent_path() / "lib" / "gridrun";
}

runtime::Interpreter& the_interpreter() {
  // Users' libraries ask for it by name, and find this copy already loaded.
  static runtime::Interpreter* const interpreter = [] {
    void* const library = dlopen((runtime_folder() / runtime::library_name).c_str(), RTLD_NOW);
    void* const entry = library ? dlsym(library, runtime::interpreter_symbol) : nullptr;
    if (!entry) throw MachineFailure(fmt::format("cannot load the interpreter: {}", dlerror()));
    return reinterpret_cast<runtime::Interpreter* (*)()>(entry)();
  }();
  return *interpreter;
}

KernelVariant built_for_cpu(KernelVariant variant) {
  variant.runtime_folder = runtime_folder();
  return variant;
}

void require_known_calls(const CompiledKernel& built) {
  constexpr std::size_t most_named = 5;
  std::set<std::string_view> names;
  for (const std::string_view name : built.missing_symbols) {
    const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
    const bool is_nvidias = std::ranges::any_of(words("cu", "__cuda", "nv", "npp", "nccl"), starts);
    // A C++ function has its parameters in its name, and is the user's own.
    if (!is_nvidias || name.find('(') != std::string_view::npos) return;
    if (name.starts_with("__cudaRegisterLinkedBinary")) {
      throw BadInput("the CPU cannot run code that is built with -rdc");
    }
    if (names.size() < most_named) names.insert(name);
  }
  if (names.empty()) return;
  throw BadInput(fmt::format("the CPU cannot run this code: it calls {}", fmt::join(names, ", ")));
}

}  // namespace gridrun
