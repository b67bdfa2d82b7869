#include "run/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

Suspect suspect(const Case& spec, std::size_t buffer) {
  // A built-in's plain kernel is right under any geometry, so only a user's launch is in doubt.
  return {spec.buffers[buffer].name, spec.buffers[buffer].shape,
          spec.operation->needs_gpu() ? spec.launch : std::nullopt};
}

// Joins what `explain(buffer)` has to say, if anything.
template <class Explain>
std::optional<Failure> failure_in_any(const Case& spec, Reason reason, const Explain& explain) {
  std::string message;
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    if (const std::string text = explain(i); !text.empty()) {
      message += (message.empty() ? "" : "\n") + text;
    }
  }
  return message.empty() ? std::nullopt : std::optional(Failure{reason, message});
}

std::optional<Failure> judge_inputs(const Case& spec, const Inspection& seen) {
  return failure_in_any(spec, Reason::input_modified, [&](std::size_t i) {
    const bool changed = !spec.buffers[i].is_output && seen[i].findings.wrong > 0;
    return changed ? explain_modified_input(suspect(spec, i), seen[i].findings) : "";
  });
}

std::optional<Failure> judge_values(const Case& spec, const Trial& trial, const Inspection& seen) {
  return failure_in_any(spec, Reason::mismatch, [&](std::size_t i) -> std::string {
    if (!spec.buffers[i].is_output) return "";
    if (seen[i].findings.wrong > 0) {
      return explain_mismatch(suspect(spec, i), seen[i].findings, trial.expectations[i]);
    }
    const std::string& pinned = spec.files[i].pinned_digest;
    if (trial.probe || pinned.empty() || pinned == seen[i].record.digest) return "";
    return fmt::format("the digest of '{}' is {}, and the job expects {}.{}", spec.buffers[i].name,
                       seen[i].record.digest, pinned,
                       seen[i].findings.checked > 0
                           ? "\nthe elements that were checked agree with the CPU: are the inputs "
                             "those that it was pinned for?"
                           : "");
  });
}

// Launches over the second poison, if any output holds the first.
std::optional<Failure> judge_poison(Rig& rig, const Trial& trial, Verdict& verdict) {
  const Inspection& seen = verdict.inspection;
  if (std::ranges::none_of(seen,
                           [](const BufferReport& report) { return report.poison.first > 0; })) {
    return std::nullopt;
  }
  rig.launch(Poison::second);
  const Inspection again = rig.inspect(trial, Rig::Depth::outputs_unchecked);
  return failure_in_any(rig.spec(), Reason::unwritten, [&](std::size_t i) {
    const std::uint64_t unwritten = count_unwritten(seen[i].poison, again[i].poison);
    verdict.mismatches += unwritten - std::min(unwritten, seen[i].findings.wrong_poison);
    return unwritten > 0 ? explain_unwritten(suspect(rig.spec(), i), seen[i].findings, unwritten)
                         : "";
  });
}

// Results that are not exact may move within their tolerance, as sums by atomics do.
bool moved(const BufferReport& before, const BufferReport& after, const Expectation& expectation,
           bool exact) {
  if (before.record.digest == after.record.digest) return false;
  if (exact || !expectation.excess || before.findings.wrong != after.findings.wrong) return true;
  const Dtype dtype = before.findings.dtype;
  const auto value = [&](const WrongElement& element) {
    return element_at(dtype, std::as_bytes(std::span(&element.got_bits, 1)), 0);
  };
  return !std::ranges::equal(before.findings.examples, after.findings.examples,
                             [&](const WrongElement& left, const WrongElement& right) {
                               const Tolerance rounding{default_tolerance(dtype, {}).rtol * 10};
                               return left.index == right.index &&
                                      excess_over(rounding, value(left), value(right)) <= 1;
                             });
}

void judge_repeatability(Rig& rig, const Trial& trial, const Inspection& seen, Failure& failure) {
  // A race may give the same result twice, so a quick case gets several tries.
  const Stopwatch elapsed;
  for (int repeat = 0; repeat == 0 || (repeat < 8 && elapsed.seconds() < 0.5); ++repeat) {
    rig.launch(Poison::first);
    const Inspection again = rig.inspect(trial, Rig::Depth::everything);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      if (!moved(seen[i], again[i], trial.expectations[i], rig.spec().operation->exact())) continue;
      failure.reason = Reason::unstable;
      failure.message += fmt::format(
          "\nlaunched again, '{}' came out differently ({} wrong): a race, or the hardware",
          trial.buffers[i].name, again[i].findings.wrong);
      return;
    }
  }
  const bool elements_wrong = std::ranges::any_of(
      seen, [](const BufferReport& report) { return report.findings.wrong > 0; });
  failure.message +=
      fmt::format("\nlaunched again, the result repeats{}",
                  elements_wrong ? ": a bug in the kernel, or in what it is checked against" : "");
}

}  // namespace

std::optional<Failure> judge_guards(const Case& spec, const Inspection& seen) {
  return failure_in_any(spec, Reason::out_of_bounds, [&](std::size_t i) {
    const auto& [before, after] = seen[i].guards;
    return (before ? explain_stray_writes(suspect(spec, i), *before, false) : "") +
           (before && after ? "\n" : "") +
           (after ? explain_stray_writes(suspect(spec, i), *after, true) : "");
  });
}

Verdict judge_launch(Rig& rig, const Trial& trial, const Path& folder, bool keep_all) {
  const Case& spec = rig.spec();
  Verdict verdict{.inspection =
                      rig.inspect(trial, Rig::Depth::everything, keep_all ? folder : Path())};
  Inspection& seen = verdict.inspection;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (!spec.buffers[i].is_output) continue;
    const bool by_digest_alone =
        !trial.expectations[i].fill && !spec.files[i].pinned_digest.empty();
    verdict.checked += by_digest_alone ? spec.buffers[i].count() : seen[i].findings.checked;
    verdict.mismatches += seen[i].findings.wrong;
  }
  verdict.failure = judge_guards(spec, seen);
  if (!verdict.failure) verdict.failure = judge_inputs(spec, seen);
  const bool memory_is_sound = !verdict.failure;
  if (memory_is_sound) verdict.failure = judge_values(spec, trial, seen);

  // Before another launch replaces them.
  if (verdict.failure && !keep_all && !folder.empty()) {
    const Inspection written = rig.inspect(trial, Rig::Depth::outputs_unchecked, folder);
    for (std::size_t i = 0; i < seen.size(); ++i) seen[i].record = written[i].record;
  }
  if (!memory_is_sound) return verdict;
  if (std::optional<Failure> unwritten = judge_poison(rig, trial, verdict)) {
    verdict.failure = std::move(unwritten);
  } else if (verdict.failure) {
    judge_repeatability(rig, trial, seen, *verdict.failure);
  }
  return verdict;
}

}  // namespace gridrun
