#include "run/sanitizer.hpp"

#include <spdlog/spdlog.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "device/devices.hpp"
#include "execute/case_run.hpp"
#include "execute/process_case.hpp"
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

// It also fails, with the same code, on a GPU or in a sandbox that it cannot work in. A fault of
// the kernel's has a place, or ends the launch.
bool is_about_the_kernel(std::string_view findings) {
  constexpr auto signs = words("\nat ", " at ", "by thread", "cudaErrorIllegal",
                               "cudaErrorMisalignedAddress", "cudaErrorLaunchFailure");
  return std::ranges::any_of(
      signs, [&](std::string_view sign) { return findings.find(sign) != std::string_view::npos; });
}

std::optional<Failure> run_sanitizers(const Case& spec, const CaseContext& context, int gpu,
                                      const CaseResult& result) {
  // Instrumented kernels run about a hundred times slower.
  const double seconds = std::min(60 + (100 * spec.options.timeout_seconds), 1e9);
  const ScopedDeadline deadline(context.worker, Activity::sanitizer, seconds);
  for (const auto& [tool, reason] :
       {std::pair{"memcheck", Reason::out_of_bounds}, {"racecheck", Reason::unstable}}) {
    std::optional<PlacedProgram> program;
    Command command = spec.program.process()
                          ? program.emplace(spec, context).command()
                          : Command{{own_executable(), "launch-once", context.run_folder,
                                     std::to_string(result.key.index), std::to_string(gpu)}};
    command.arguments.insert(
        command.arguments.begin(),
        {sanitizer_path(), "--tool", tool, "--error-exitcode", std::to_string(found_errors),
         "--print-limit", "2", "--show-backtrace", "no"});
    const Captured outcome = capture(killed_with_parent(command), 2 * seconds);
    const std::string findings = sanitizer_findings(outcome.output);
    spdlog::info("{}:{}", tool, printable_lines(findings));
    // A program has exit codes of its own, and may well make CUDA calls that fail.
    if (outcome.status == 0 || (result.process && !is_about_the_kernel(findings))) continue;
    if (!is_about_the_kernel(findings)) {
      if (result.failure) break;  // that failure stands, whatever kept the sanitizer from working
      throw MachineFailure(fmt::format("compute-sanitizer ended with {}:{}\n{}",
                                       format_exit_status(outcome.status), findings,
                                       trim(outcome.errors)));
    }
    // A trap or a misaligned access stays a fault, now with its line.
    const bool stays_fault = result.failure && result.failure->reason == Reason::fault &&
                             findings.find("is out of bounds") == std::string::npos &&
                             findings.find("Out-of-range") == std::string::npos;
    return Failure{stays_fault ? Reason::fault : reason,
                   fmt::format("compute-sanitizer's {} found:{}{}", tool, findings,
                               result.failure ? "\n" + result.failure->message : "")};
  }
  return result.failure;
}

bool is_worth_sanitizing(const Case& spec, const CaseResult& result) {
  if (spec.program.process() && !spec.program.process()->build) return false;
  if (!result.failure) return result.ran;
  const Reason reason = result.failure->reason;
  return reason != Reason::compile && reason != Reason::launch && reason != Reason::memory &&
         reason != Reason::timeout;
}

}  // namespace

Path sanitizer_path() {
  if (const std::optional<Path> path = find_program("compute-sanitizer")) return *path;
  throw MachineFailure(
      "--sanitize needs compute-sanitizer, which is not in PATH; it comes with the CUDA toolkit");
}

void run_and_sanitize(Case spec, const CaseContext& context, int gpu, CaseResult& result) {
  // Whether the case fails is known only once its outputs have left the device.
  const Keep keep = spec.options.keep;
  if (keep == Keep::failed) spec.options.keep = Keep::all;
  run_case(spec, context, result);
  if (!is_worth_sanitizing(spec, result)) return;
  context.device.release();
  result.failure = run_sanitizers(spec, context, gpu, result);
  if (keep != Keep::failed || result.failure) return;
  for (ArrayRecord& output : result.outputs) {
    std::filesystem::remove(context.run_folder / std::exchange(output.file, {}));
    output.file_digest.clear();
  }
}

void launch_once(const Path& folder, std::size_t index, int gpu) {
  launch_unchecked(load_plan(open_run_folder(folder))->resolve(index), *open_gpu(gpu));
}

}  // namespace gridrun
