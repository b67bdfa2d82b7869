#include "device/cpu/interpreted_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/stopwatch.hpp"
#include "device/built_program.hpp"
#include "device/cpu/findings.hpp"
#include "device/cpu/interpreter_library.hpp"
#include "device/cpu/runtime/report_json.hpp"
#include "device/devices.hpp"

namespace gridrun {
namespace {

// A program that made no CUDA call may have left none.
runtime::Report take_report_from(const Path& file) {
  const auto json = nlohmann::json::parse(std::ifstream(file), nullptr, false);
  std::filesystem::remove(file);
  std::filesystem::remove(file.native() + runtime::unfinished_report);
  return json.is_object() ? json.get<runtime::Report>() : runtime::Report{};
}

RunReport collect_report(const Sources& sources, const Path& file, const Stopwatch& since_start,
                         bool timed_out) {
  const runtime::Report report = take_report_from(file);
  RunReport outcome{.findings = sources.findings_of(report), .warnings = report.failed_calls};
  if (std::ranges::any_of(outcome.findings,
                          [](const Finding& it) { return it.reason.has_value(); })) {
    return outcome;
  }
  if (report.cannot_run) throw BadInput(sources.refusal(*report.cannot_run));
  // A program of many short launches may be stopped between two of them.
  if (timed_out &&
      (report.in_long_launch || report.seconds_in_kernels > since_start.seconds() / 2)) {
    throw BadInput("the CPU was still running kernels when the timeout passed: try a smaller size");
  }
  return outcome;
}

}  // namespace

BuiltProgram build_interpreted(const KernelVariant& variant, const Path& folder) {
  const KernelVariant for_cpu = built_for_cpu(variant);
  const auto built = compile_kernel(for_cpu, default_architecture);
  require_known_calls(*built);
  BuiltProgram program = build_program(for_cpu, default_architecture);
  const Path report = std::filesystem::absolute(folder / (".findings-" + random_token()));
  program.settings.push_back(fmt::format("{}={}", runtime::report_variable, report.native()));
  program.collect = std::bind_front(
      collect_report, Sources{variant.file.parent_path(), built->own_files}, report, Stopwatch());
  return program;
}

}  // namespace gridrun
