#include "execute/loaded_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {

std::optional<double> launch(LoadedCase& loaded, std::optional<Poison> poison,
                             const RunOptions& options) {
  const double timeout = loaded.spec.options.timeout_seconds;
  loaded.buffers.reset_outputs(poison, loaded.stream());
  const ScopedDeadline deadline(loaded.worker, Activity::kernel, timeout);
  RunReport report = loaded.clock.during(
      Stage::kernel, [&] { return loaded.program.run(loaded.buffers.pointers(), options); });
  for (Finding& finding : report.findings) {
    if (std::ranges::count(loaded.findings, finding) == 0) {
      loaded.findings.push_back(std::move(finding));
    }
  }
  // The supervisor looks only now and then, and must not be what decides a near miss.
  if (const double seconds = report.milliseconds.value_or(0) / 1e3; seconds > timeout) {
    throw CaseFailure(Reason::timeout,
                      fmt::format("the launch took {}, past its timeout of {}",
                                  format_seconds(seconds), format_seconds(timeout)));
  }
  return report.milliseconds;
}

}  // namespace gridrun
