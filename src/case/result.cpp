#include "case/result.hpp"

#include <algorithm>
#include <array>

namespace gridrun {

std::string_view name_of(Status status) {
  return std::array{"passed", "unverified", "failed", "not_run", "skipped"}.at(
      static_cast<std::size_t>(status));
}

Status CaseResult::status() const {
  if (failure) return Status::failed;
  if (skipped) return Status::skipped;
  if (!ran) return Status::not_run;
  const auto has_evidence = [&](const ArrayRecord& output) {
    return std::ranges::count(evidence, output.name, &Evidence::output) > 0;
  };
  return !evidence.empty() && std::ranges::all_of(outputs, has_evidence) ? Status::passed
                                                                         : Status::unverified;
}

std::optional<Rule> CaseResult::rule() const {
  if (process || evidence.empty() || evidence.front().reference.empty()) return std::nullopt;
  return std::ranges::max_element(evidence, {}, &Evidence::rule)->rule;
}

std::optional<double> CaseResult::margin() const {
  if (!rule()) return std::nullopt;
  return std::ranges::max_element(evidence, {}, &Evidence::margin)->margin;
}

std::string_view CaseResult::reason() const {
  if (failure) return name_of(failure->reason);
  return skipped ? name_of(skipped->reason) : "";
}

const std::string& CaseResult::message() const {
  if (failure) return failure->message;
  return skipped ? skipped->message : why_not_run;
}

std::optional<double> CaseResult::speedup() const {
  const auto& own = measured.kernel_ms;
  if (!own || own->median <= 0 || !baseline || !baseline->kernel_ms) return std::nullopt;
  return baseline->kernel_ms->median / own->median;
}

void CaseResult::set_case(const Case& spec) {
  summary = {spec.program.name, std::string(name_of(spec.dtype)), spec.seed, spec.program.portable,
             spec.program.split_k};
  if (std::holds_alternative<BuiltinKernel>(spec.program.code) ||
      std::holds_alternative<HardwareTest>(spec.program.code)) {
    summary->origin = spec.program.launch ? Origin::plain : Origin::tuned;
  }
  verify = {.mode = spec.options.verify};
  if (spec.program.process()) summary->dtype.clear();
  launch = spec.program.launch;
  for (const Buffer& buffer : spec.buffers) {
    if (buffer.is_input()) inputs.push_back(ArrayRecord::of(buffer));
    if (buffer.is_output) outputs.push_back(ArrayRecord::of(buffer));
  }
}

}  // namespace gridrun
