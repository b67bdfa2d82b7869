#include "run/baseline.hpp"

#include <fmt/format.h>

#include "case/geometry.hpp"

namespace gridrun {
namespace {

// All that its time depends on, but for its build.
std::string describe_call(const Case& baseline, unsigned turn) {
  const LaunchShape shape = baseline.program.launch.value_or(LaunchShape());
  const Timing timing = baseline.options.timing.value_or(Timing());
  std::string text = fmt::format("{} {} {} {} {}", baseline.work_key, turn, timing.cold_cache,
                                 format_launch(shape), shape.shared_bytes);
  for (const Argument& argument : baseline.program.user_kernel()->arguments) {
    text += " " + (argument.number ? to_string(*argument.number) : argument.text);
  }
  return text;
}

void add_baseline(const std::string& name, const CaseResult& measured, CaseResult& result) {
  result.baseline = {name, measured.status()};
  if (measured.failure) {
    result.failure = {measured.failure->reason,
                      fmt::format("the baseline {} failed: {}", name, measured.message())};
  } else if (!measured.ran) {
    result.warnings.push_back(
        fmt::format("the baseline {} did not run: {}", name, measured.message()));
  } else {
    result.baseline->kernel_ms = measured.measured.kernel_ms;
  }
}

}  // namespace

const KernelVariant* baseline_variant(const Case& spec) {
  return spec.baseline ? &spec.baseline->user_kernel()->variant : nullptr;
}

Case baseline_case(const Case& spec, const CompiledKernel& built) {
  Case baseline = spec;
  baseline.program = spec.baseline.value_or(spec.program);
  baseline.baseline.reset();
  baseline.is_tuned = false;
  CaseOptions& options = baseline.options;
  options.keep = Keep::none;
  options.print = 0;
  options.soak_seconds = 0;
  if (options.timing) options.timing->slow_ms = HUGE_VAL;
  auto& code = std::get<UserKernel>(baseline.program.code);
  const auto function = std::ranges::find(built.functions, code.variant.kernel, &CppFunction::name);
  if (function != built.functions.end() && !function->is_kernel.value_or(true)) {
    code.is_launcher = true;
    code.grid_for = {};
    baseline.program.launch.reset();
  }
  return baseline;
}

void BaselineRunner::run(const Case& spec, const CaseContext& context, unsigned turn,
                         CaseResult& result) {
  const KernelVariant* const variant = baseline_variant(spec);
  if (!variant || !result.ran || result.failure) return;
  const Case baseline = baseline_case(spec, *compile_(*variant));
  std::pair call(describe_call(baseline, turn), *variant);
  if (spec.work_key.empty() || call != measured_for_) {
    measured_ = {.name = {result.name.id + " (baseline)"}};
    run_case(baseline, context, measured_);
    measured_for_ = std::move(call);
  }
  add_baseline(baseline.program.name, measured_, result);
}

}  // namespace gridrun
