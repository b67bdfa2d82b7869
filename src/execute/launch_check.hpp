// Checks one launch in every way, and names the weightiest failure.
#pragma once

#include "execute/readback.hpp"

namespace gridrun {

struct LaunchCheck {
  std::optional<Failure> failure;
  Readback readback;
  std::uint64_t checked = 0;
  std::uint64_t mismatches = 0;
};

// Checks the launch that has just ended over the first poison. It may launch again, to tell
// poison from results and a bug from a race. Outputs are written to `folder` as `keep` says.
LaunchCheck check_launch(LoadedCase& loaded, const TestData& data, Keep keep = Keep::none,
                         const Path& folder = {});

std::optional<Failure> check_guards(const LoadedCase& loaded, const StrayWrites& strays);

}  // namespace gridrun
