// Builds of users' files, kept on disk so that each is compiled once.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "case/program.hpp"
#include "compile/declarations.hpp"
#include "compile/kernel_signature.hpp"

namespace gridrun {

struct CompiledKernel {
  std::string errors;                        // why it did not compile
  std::vector<std::string> missing_symbols;  // if it did not link
  Path library;                              // or the program
  std::vector<Path> shared_libraries;        // that it was linked with
  // The sources, headers and other files that are not the system's. A ".." may follow a link.
  std::vector<Path> own_files;
  std::string report;  // nvcc's warnings, and ptxas on registers and spills
  // At least those that the variant names, with each overload.
  std::vector<CppFunction> functions;
  std::vector<CppSymbol> symbols;
};

Path cache_folder();

// From the cache, or else by nvcc. Threads and processes may ask for the same one at once.
std::shared_ptr<const CompiledKernel> compile_kernel(const KernelVariant& variant,
                                                     int architecture);
// Does so for many, in parallel. Those that only name different functions share one build.
void compile_kernels(const std::set<KernelVariant>& variants, int architecture);

// The functions of the variant's file. Throws BadInput if it cannot be preprocessed.
std::vector<Declaration> list_declarations(const KernelVariant& variant, int architecture);

}  // namespace gridrun
