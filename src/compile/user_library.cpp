#include "compile/user_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/blocking_call.hpp"
#include "base/error.hpp"
#include "base/invariant.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// They stay loaded, since cuBLAS and its like are slow to start. This also finds those that lie
// outside the loader's path. One that fails here is found by the loader, or named by it.
void keep_loaded(const std::vector<Path>& libraries) {
  for (Path library : libraries) {
    // gridrun has these loaded already, perhaps from another folder, and two copies would clash.
    if (std::ranges::count(words("libstdc++", "libgcc_s", "libgomp"), library.stem().native()) > 0)
      continue;
    // The toolkit's stubs are only to link with.
    if (library.parent_path().filename() == "stubs") {
      library = library.parent_path().parent_path() / library.filename();
    }
    dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
}

void* load_afresh(const Path& library) {
  void* const earlier = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!earlier) return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  // It is in use, or a thread_local keeps it loaded. To the loader, a copy is another library.
  dlclose(earlier);
  const Path copy = library.native() + "." + random_token();
  replace_file(copy, InputFile(library).read_all());
  void* const handle = dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::filesystem::remove(copy);
  return handle;
}

// A process has one C++ library, and the user's g++ may be newer than gridrun's copy of it.
void require_new_enough_cxx_library(const CompiledKernel& built, std::string_view problem) {
  if (problem.find("libstdc++.so.6: version") == std::string_view::npos) return;
  for (const Path& library : built.shared_libraries) {
    if (library.stem() != "libstdc++") continue;
    throw MachineFailure(fmt::format(
        "your g++ has a newer C++ library than gridrun has loaded ({}): start gridrun with "
        "LD_PRELOAD={}",
        problem, shell_quoted(std::filesystem::canonical(library).native())));
  }
}

}  // namespace

UserLibrary::UserLibrary(const KernelVariant& variant, int architecture)
    : compiled_(compile_kernel(variant, architecture)) {
  if (!compiled_->errors.empty()) throw CaseFailure(Reason::compile, compiled_->errors);
  const BlockingCall loading(BlockingStep::loading);
  keep_loaded(compiled_->shared_libraries);
  handle_ = load_afresh(compiled_->library);
  if (handle_) return;
  const std::string problem = dlerror();
  require_new_enough_cxx_library(*compiled_, problem);
  throw CaseFailure(Reason::compile, fmt::format("cannot load the build of '{}': {}",
                                                 variant.file.native(), problem));
}

UserLibrary::~UserLibrary() {
  const BlockingCall unloading(BlockingStep::loading);
  dlclose(handle_);
}

void* UserLibrary::address_of(const char* name) const {
  void* const address = dlsym(handle_, name);
  GRIDRUN_INVARIANT(address != nullptr);
  return address;
}

int UserLibrary::call_function(const CppFunction& function, void** arguments,
                               std::string_view what) const {
  try {
    return call<int>("gridrun_call", function.index, arguments);
  } catch (const std::exception& error) {
    throw CaseFailure(Reason::fault, fmt::format("{} threw: {}", what, error.what()));
  } catch (...) {
    throw CaseFailure(Reason::fault, fmt::format("{} threw an exception", what));
  }
}

}  // namespace gridrun
