#pragma once

// Turns findings into messages that lead to the bug.

#include <optional>
#include <string>
#include <string_view>

#include "base/launch_shape.hpp"
#include "verify/findings.hpp"

namespace gridrun {

struct Suspect {
  std::string_view name;
  const Shape& shape;
  // The launch, if the user chose it: then it may be the cause.
  std::optional<LaunchShape> launch;
};

// `zone` holds the findings for one guard zone.
std::string explain_stray_writes(const Suspect& buffer, const Findings& zone, bool past_end);
std::string explain_modified_input(const Suspect& input, const Findings& findings);
std::string explain_unwritten(const Suspect& output, const Findings& findings,
                              std::uint64_t unwritten);
std::string explain_mismatch(const Suspect& output, const Findings& findings,
                             const Expectation& expectation);

// One element, from the low bytes of `bits`.
std::string format_bits(Dtype dtype, std::uint64_t bits);

}  // namespace gridrun
