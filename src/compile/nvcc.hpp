// Finds nvcc and runs it.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "compile/kernel_wrapper.hpp"

namespace gridrun {

struct NvccResult {
  Path product;  // the library or program; empty if the build failed
  std::string messages;
  // What the compiler and the linker read. The user's own are relative to the source's folder.
  std::vector<Path> read;
  std::vector<Declaration> declarations;  // of the variant's file
};

// Throws MachineFailure if nvcc is not in PATH.
const Path& nvcc_path();
// "13.0.88"
std::string nvcc_version();

// All that decides what nvcc builds, apart from the exports and the contents of files. A copy of
// the sources elsewhere gives the same.
std::vector<std::string> build_recipe(const KernelVariant& variant, int architecture);

// Works in `folder`, which is empty.
NvccResult run_nvcc(const KernelVariant& variant, const Exports& exports, int architecture,
                    const Path& folder);
// Only preprocesses, so the result has no product.
NvccResult preprocess(const KernelVariant& variant, int architecture, const Path& folder);

}  // namespace gridrun
