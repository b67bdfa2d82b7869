#include "run/sanitizer.hpp"

#include <spdlog/spdlog.h>

#include "base/process.hpp"
#include "base/text.hpp"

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
                                     int gpu, Heartbeat& heartbeat,
                                     const std::optional<Failure>& so_far) {
  if (so_far &&
      (so_far->reason == Reason::out_of_bounds || so_far->reason == Reason::input_modified)) {
    return so_far;
  }
  // Instrumented kernels run about a hundred times slower.
  const Watched watched(heartbeat, Activity::sanitizer,
                        std::min(60 + (100 * spec.timeout_seconds), 1e9));
  for (const auto& [tool, reason] :
       {std::pair{"memcheck", Reason::out_of_bounds}, {"racecheck", Reason::unstable}}) {
    const Captured outcome = capture(tethered(
        {{sanitizer_path(), "--tool", tool, "--error-exitcode", std::to_string(found_errors),
          "--print-limit", "2", "--show-backtrace", "no", own_executable(), "launch-once", run.path,
          std::to_string(index), std::to_string(gpu)}}));
    const std::string findings = sanitizer_findings(outcome.output);
    spdlog::info("{}:{}", tool, printable_lines(findings));
    if (outcome.status == 0) continue;
    // It also fails, with the same code, on a GPU or in a sandbox that it cannot work in.
    if (findings.find(" at ") == std::string::npos) {
      throw MachineFailure(fmt::format("compute-sanitizer ended with {}:{}\n{}",
                                       describe_status(outcome.status), findings,
                                       trim(outcome.errors)));
    }
    return Failure{reason, fmt::format("compute-sanitizer's {} found:{}{}", tool, findings,
                                       so_far ? "\n" + so_far->message : "")};
  }
  return so_far;
}

void launch_once(const Path& folder, std::size_t index, int gpu) {
  Plan plan = open_run_folder(folder).load_plan();
  const Case spec = plan.resolve(index);
  const std::unique_ptr<Device> device = open_gpu(gpu);
  spec.operation->load(device->info());
  StageClock clock;
  Heartbeat unwatched;
  Case untimed = spec;
  untimed.timeout_seconds = 1e9;
  Rig rig(*device, untimed, clock, unwatched, false);
  rig.upload(prepare_inputs(spec, nullptr, clock), {});
  rig.launch(Poison::first);
}

}  // namespace gridrun
