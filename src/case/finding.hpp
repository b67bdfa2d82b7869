// A fault that a device saw in a program while it ran, with its place in the source.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.hpp"

namespace gridrun {

struct SourceLine {
  std::string file;
  unsigned line = 0;

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

struct Finding {
  std::string kind;  // a reason's name, or a warning's
  // What it fails the case with. A warning has none.
  std::optional<Reason> reason;
  SourceLine place;
  std::string message;
  std::optional<SourceLine> other;  // the other side of a race

  friend bool operator==(const Finding&, const Finding&) = default;
};

// Whether a job's `allow` names this kind, or this line as "file.cu:12".
bool is_allowed(std::span<const std::string> allow, std::string_view kind, const SourceLine& place);
bool is_allowed(std::span<const std::string> allow, const Finding& finding);

}  // namespace gridrun
