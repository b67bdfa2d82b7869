#include "device/built_program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "compile/kernel_cache.hpp"

namespace gridrun {

BuiltProgram build_program(const KernelVariant& variant, int architecture) {
  const auto built = compile_kernel(variant, architecture);
  if (!built->errors.empty()) throw CaseFailure(Reason::compile, built->errors);
  // Its libraries are found where the linker found them, unless the user has chosen others.
  std::vector<std::string> folders;
  if (!variant.runtime_folder.empty()) folders.push_back(variant.runtime_folder);
  if (const char* const chosen = std::getenv("LD_LIBRARY_PATH")) folders.emplace_back(chosen);
  for (const Path& library : built->shared_libraries) {
    const Path folder = library.parent_path();
    // The toolkit's stubs are only to link with.
    folders.push_back(folder.filename() == "stubs" ? folder.parent_path() : folder);
  }
  std::erase(folders, "");
  return {built->library, {fmt::format("LD_LIBRARY_PATH={}", fmt::join(folders, ":"))}};
}

}  // namespace gridrun
