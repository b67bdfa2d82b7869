// Turns the interpreter's findings into a result's, with the user's own source lines in them.
#pragma once

#include <span>
#include <vector>

#include "base/file.hpp"
#include "case/finding.hpp"
#include "device/cpu/runtime/interpreter.hpp"

namespace gridrun {

// A cached build names its files by where they were at the time, so they are looked up among
// `own_files`, and named from `folder`.
struct Sources {
  Path folder;
  std::vector<Path> own_files;

  [[nodiscard]] SourceLine place_of(const ptx::Party& party) const;
  // The weightiest first.
  [[nodiscard]] std::vector<Finding> findings_of(const runtime::Report& report) const;
  // "the CPU cannot run this code: attention.cu:31: ..."
  [[nodiscard]] std::string refusal(const ptx::Unsupported& unsupported) const;
};

}  // namespace gridrun
