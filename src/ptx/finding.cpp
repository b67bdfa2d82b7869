#include "ptx/finding.hpp"

#include <algorithm>
#include <array>

namespace gridrun::ptx {
namespace {

bool same_line(const Party& a, const Party& b) { return a.line == b.line && a.file == b.file; }

bool same_finding(const Finding& a, const Finding& b) {
  if (a.kind != b.kind) return false;
  if (a.at.file.empty()) return a.message == b.message;
  // An unset value is one finding, however many lines use it.
  if (!a.other || !b.other || a.kind == FindingKind::uninitialized) return same_line(a.at, b.at);
  return (same_line(a.at, b.at) && same_line(*a.other, *b.other)) ||
         (same_line(a.at, *b.other) && same_line(*a.other, b.at));
}

}  // namespace

std::string_view name_of(FindingKind kind) {
  static constexpr std::array<std::string_view, 12> names{
      "out_of_bounds", "fault",           "deadlock",           "race",
      "uninitialized", "same_value",      "same_store",         "unused_read",
      "volatile_race", "missing_acquire", "barrier_after_exit", "leak"};
  return names.at(static_cast<std::size_t>(kind));
}

void add_once(std::vector<Finding>& findings, Finding finding) {
  const auto same = [&](const Finding& known) { return same_finding(known, finding); };
  if (std::ranges::none_of(findings, same)) findings.push_back(std::move(finding));
}

}  // namespace gridrun::ptx
