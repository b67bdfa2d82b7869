#pragma once

#include "base/error.hpp"
#include "run/rig.hpp"

namespace gridrun {

struct Failure {
  Reason reason;
  std::string message;
};

// One launch, checked in every way.
struct Verdict {
  std::optional<Failure> failure;
  Inspection inspection;
  std::uint64_t checked = 0;
  std::uint64_t mismatches = 0;
};

// Judges the launch that has just ended over the first poison. It may launch again, to tell
// poison from results and a bug from a race. Outputs are written to `folder`: always if
// `keep_all`, else on a failure, and never if it is empty.
Verdict judge_launch(Rig& rig, const Trial& trial, const Path& folder = {}, bool keep_all = false);

std::optional<Failure> judge_guards(const Case& spec, const Inspection& seen);

}  // namespace gridrun
