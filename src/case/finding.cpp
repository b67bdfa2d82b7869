#include "case/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {

bool is_allowed(std::span<const std::string> allow, std::string_view kind,
                const SourceLine& place) {
  const std::string at = fmt::format("/{}:{}", place.file, place.line);
  return std::ranges::any_of(
      allow, [&](const std::string& entry) { return entry == kind || at.ends_with('/' + entry); });
}

bool is_allowed(std::span<const std::string> allow, const Finding& finding) {
  // Nothing runs on after these.
  if (finding.reason == Reason::fault || finding.reason == Reason::deadlock) return false;
  const bool by_other = finding.other && finding.reason != Reason::out_of_bounds &&
                        is_allowed(allow, finding.kind, *finding.other);
  return by_other || is_allowed(allow, finding.kind, finding.place);
}

}  // namespace gridrun
