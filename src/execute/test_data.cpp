#include "execute/test_data.hpp"

#include <algorithm>
#include <map>

#include "base/parallel.hpp"
#include "execute/footprint.hpp"

namespace gridrun {

bool spreads_over_buffers(const Case& spec) {
  const std::uint64_t largest = std::ranges::max_element(spec.buffers, {}, &Buffer::bytes)->bytes();
  return largest >= (64 << 10) && largest <= CopyStream::staging_bytes;
}

Inputs make_inputs(const Case& spec, std::span<const SharedSource> replacements,
                   StageClock& clock) {
  const std::size_t count = spec.buffers.size();
  Inputs inputs{spec.buffers, std::vector<SharedArray>(count)};
  if (!holds_inputs(spec)) return inputs;
  const auto hold = [&](std::size_t i, unsigned /*thread*/) {
    Buffer& buffer = inputs.buffers[i];
    if (!buffer.is_input()) return;
    if (i < replacements.size()) buffer.source = replacements[i];
    inputs.held[i] = clock.during(replacements.empty() ? input_stage(buffer) : Stage::verify, [&] {
      return materialise(*buffer.source, buffer.dtype, buffer.shape);
    });
    buffer.source = inputs.held[i];
  };
  if (spreads_over_buffers(spec)) {
    parallel_for(count, hold);
  } else {
    for (std::size_t i = 0; i < count; ++i) hold(i, 0);
  }
  return inputs;
}

std::vector<Criterion> make_criteria(const Case& spec, std::span<const OutputCheck> checks,
                                     const Inputs& inputs, VerifyMode mode,
                                     const ReferenceServices& services) {
  const Coverage coverage = spec.coverage(mode);
  const auto compute = [&](const SharedReference& reference) {
    // A user's host function may hang, but it is far slower than the kernel that a timeout is for.
    std::optional<ScopedDeadline> deadline;
    if (reference->needs(inputs.buffers, coverage).function) {
      deadline.emplace(services.worker, Activity::reference,
                       std::max(spec.options.timeout_seconds, 600.0));
    }
    const bool has_tolerance = std::ranges::all_of(checks, [&](const OutputCheck& check) {
      return check.reference != reference || check.tolerance;
    });
    return reference->compute(
        {{spec.options.rules, has_tolerance, std::bind_front(&Device::info, &services.device)},
         inputs,
         coverage,
         services.run_on_cpu,
         services.warn});
  };
  std::map<SharedReference, std::vector<Expected>> answers;
  std::vector<Criterion> criteria(inputs.buffers.size());
  for (const OutputCheck& check : checks) {
    criteria[check.buffer].pinned_digest = check.pinned_digest;
    if (!check.reference || mode == VerifyMode::off) continue;
    if (!answers.contains(check.reference)) answers[check.reference] = compute(check.reference);
    if (!answers[check.reference].at(check.buffer).fill) continue;
    criteria[check.buffer] = make_criterion(check, answers[check.reference].at(check.buffer),
                                            inputs, coverage, spec.options.rules);
  }
  return criteria;
}

}  // namespace gridrun
