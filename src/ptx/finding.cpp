#include "ptx/finding.hpp"

#include <algorithm>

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

void add_once(std::vector<Finding>& findings, Finding finding) {
  const auto same = [&](const Finding& known) { return same_finding(known, finding); };
  if (std::ranges::any_of(findings, same)) return;
  const auto place = std::ranges::upper_bound(findings, finding.kind, {}, &Finding::kind);
  findings.insert(place, std::move(finding));
}

}  // namespace gridrun::ptx
