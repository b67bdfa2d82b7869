#include "execute/emulation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {

RunReport run_emulated(const Case& spec, LoadedProgram& program, const BufferPointers& pointers,
                       WorkerState& worker, std::vector<Finding>& findings) {
  // The interpreter keeps the time itself. This is for a launcher that hangs in its host code.
  constexpr double grace_seconds = 10;
  const double timeout = spec.options.timeout_seconds;
  const ScopedDeadline deadline(worker, Activity::kernel, timeout, grace_seconds);
  worker.share_done = 0;
  RunReport report =
      program.run(pointers, {.timeout_seconds = timeout,
                             .allow = spec.options.allow,
                             .on_progress = [&](double share) { worker.share_done = share; }});
  add_findings(spec, report.findings, findings);
  return report;
}

void add_findings(const Case& spec, std::vector<Finding> found, std::vector<Finding>& findings) {
  for (Finding& finding : found) {
    if (is_allowed(spec.options.allow, finding)) finding.reason.reset();
    if (std::ranges::count(findings, finding) == 0) findings.push_back(std::move(finding));
  }
}

std::optional<Failure> failure_from(std::span<const Finding> findings) {
  constexpr int most_shown = 5;
  std::optional<Failure> failure;
  int errors = 0;
  for (const Finding& finding : findings) {
    if (!finding.reason || ++errors > most_shown) continue;
    if (failure) {
      failure->message += fmt::format("\n{}: {}", finding.kind, finding.message);
    } else {
      failure = {*finding.reason, finding.message};
    }
  }
  if (failure && errors > most_shown) {
    failure->message += fmt::format("\nand {} more, which --json lists", errors - most_shown);
  }
  return failure;
}

std::vector<std::string> warnings_from(std::span<const Finding> findings) {
  std::vector<std::string> warnings;
  for (const Finding& finding : findings) {
    if (!finding.reason) warnings.push_back(fmt::format("{}: {}", finding.kind, finding.message));
  }
  return warnings;
}

}  // namespace gridrun
