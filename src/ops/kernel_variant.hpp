#pragma once

#include <compare>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace gridrun {

// One build of a user's source file.
struct KernelVariant {
  Path file;
  std::string kernel;    // with its template arguments; empty if only `function` is wanted
  std::string function;  // the host reference, if it is in this file
  std::vector<std::string> symbols;
  std::vector<std::string> defines;  // "NAME value"
  std::vector<Path> include_folders;
  std::vector<std::string> options;  // for nvcc

  friend bool operator==(const KernelVariant&, const KernelVariant&) = default;
  friend std::strong_ordering operator<=>(const KernelVariant&, const KernelVariant&) = default;
};

// The source that includes the user's file and exports its kernel, reference and signatures.
std::string wrapper_source(const KernelVariant& variant);

}  // namespace gridrun
