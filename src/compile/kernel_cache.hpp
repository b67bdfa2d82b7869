// Builds of users' files, kept on disk so that each is compiled once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "case/program.hpp"
#include "compile/kernel_signature.hpp"

namespace gridrun {

struct CompiledKernel {
  std::string errors;  // nvcc's, if it did not compile
  Path library;
  std::vector<Path> own_files;  // the source and the headers that are not the system's
  std::string report;           // nvcc's warnings, and ptxas on registers and spills
  std::vector<CppType> kernel_parameters;
  std::vector<CppType> function_parameters;
  std::vector<CppType> symbols;
};

// From the cache, or else by nvcc. Threads and processes may ask for the same one at once.
std::shared_ptr<const CompiledKernel> compile_kernel(const KernelVariant& variant,
                                                     int architecture);

}  // namespace gridrun
