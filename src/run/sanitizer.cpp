#include "run/sanitizer.hpp"

#include <spdlog/spdlog.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "device/devices.hpp"
#include "execute/case_run.hpp"
#include "run/frozen_plan.hpp"

namespace gridrun {
namespace {

constexpr int found_errors = 77;

// The sanitizer's own lines, without their prefix and the host's call stacks.
std::string sanitizer_findings(std::string_view output) {
  constexpr std::string_view prefix = "=========";
  std::string findings;
  for (const std::string_view line : split(output, '\n')) {
    const std::string_view text = line.starts_with(prefix) ? trim(line.substr(prefix.size())) : "";
    if (!text.empty() && text != "COMPUTE-SANITIZER") findings.append("\n").append(text);
  }
  return shortened(findings, 2000);
}

}  // namespace

Path sanitizer_path() {
  if (const std::optional<Path> path = find_program("compute-sanitizer")) return *path;
  throw MachineFailure(
      "--sanitize needs compute-sanitizer, which is not in PATH; it comes with the CUDA toolkit");
}

std::optional<Failure> sanitize_case(const RunFolder& run, std::size_t index, const Case& spec,
                                     int gpu, WorkerState& state,
                                     const std::optional<Failure>& so_far) {
  if (so_far &&
      (so_far->reason == Reason::out_of_bounds || so_far->reason == Reason::input_modified)) {
    return so_far;
  }
  // Instrumented kernels run about a hundred times slower.
  const ScopedDeadline watched(state, Activity::sanitizer,
                               std::min(60 + (100 * spec.options.timeout_seconds), 1e9));
  for (const auto& [tool, reason] :
       {std::pair{"memcheck", Reason::out_of_bounds}, {"racecheck", Reason::unstable}}) {
    const Captured outcome = capture(killed_with_parent(
        {{sanitizer_path(), "--tool", tool, "--error-exitcode", std::to_string(found_errors),
          "--print-limit", "2", "--show-backtrace", "no", own_executable(), "launch-once", run.path,
          std::to_string(index), std::to_string(gpu)}}));
    const std::string findings = sanitizer_findings(outcome.output);
    spdlog::info("{}:{}", tool, printable_lines(findings));
    if (outcome.status == 0) continue;
    // It also fails, with the same code, on a GPU or in a sandbox that it cannot work in.
    if (findings.find(" at ") == std::string::npos) {
      throw MachineFailure(fmt::format("compute-sanitizer ended with {}:{}\n{}",
                                       format_exit_status(outcome.status), findings,
                                       trim(outcome.errors)));
    }
    return Failure{reason, fmt::format("compute-sanitizer's {} found:{}{}", tool, findings,
                                       so_far ? "\n" + so_far->message : "")};
  }
  return so_far;
}

void launch_once(const Path& folder, std::size_t index, int gpu) {
  launch_unchecked(load_plan(open_run_folder(folder))->resolve(index), *open_gpu(gpu));
}

}  // namespace gridrun
