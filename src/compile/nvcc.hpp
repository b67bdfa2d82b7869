// Finds nvcc and runs it.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "case/program.hpp"

namespace gridrun {

struct NvccResult {
  bool succeeded = false;
  std::string messages;
  // Every file that the build read. The user's own are relative to the source's folder.
  std::vector<Path> dependencies;
};

// Throws MachineFailure if nvcc is not in PATH.
const Path& nvcc_path();
// "13.0.88"
std::string nvcc_version();

// All that decides what nvcc builds, apart from the contents of files. It holds no absolute path
// of the user's, so a copy of the sources elsewhere gives the same.
std::vector<std::string> build_recipe(const KernelVariant& variant, int architecture);

// Builds `folder`/kernel.so, using `folder` for scratch.
NvccResult run_nvcc(const KernelVariant& variant, int architecture, const Path& folder);

}  // namespace gridrun
