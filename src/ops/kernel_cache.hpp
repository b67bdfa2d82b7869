#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ops/kernel_signature.hpp"
#include "ops/kernel_variant.hpp"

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

// What a kernel is compiled for where there is no GPU to ask.
constexpr int default_architecture = 90;

// From the cache, or else by nvcc. Threads and processes may ask for the same one at once.
std::shared_ptr<const CompiledKernel> compile_kernel(const KernelVariant& variant,
                                                     int architecture);

}  // namespace gridrun
