#include "execute/launch_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

BufferContext context_of(const Case& spec, std::size_t buffer) {
  // A built-in's plain kernel is right under any geometry, so only a user's launch is in doubt.
  return {spec.buffers[buffer].name, spec.buffers[buffer].shape,
          spec.program.user_kernel() ? spec.program.launch : std::nullopt};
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

// A device lists its weightiest finding first.
std::optional<Failure> check_findings(std::span<const Finding> findings) {
  std::optional<Failure> failure;
  for (const Finding& finding : findings) {
    if (!finding.reason) continue;
    if (failure) {
      failure->message += "\n" + finding.message;
    } else {
      failure = {*finding.reason, finding.message};
    }
  }
  return failure;
}

std::optional<Failure> check_inputs(const Case& spec, const Readback& seen) {
  return failure_in_any(spec, Reason::input_modified, [&](std::size_t i) {
    const bool changed = !spec.buffers[i].is_output && seen[i].mismatches.wrong > 0;
    return changed ? explain_modified_input(context_of(spec, i), seen[i].mismatches) : "";
  });
}

std::optional<Failure> check_values(const Case& spec, const TestData& data, const Readback& seen) {
  return failure_in_any(spec, Reason::mismatch, [&](std::size_t i) -> std::string {
    if (!spec.buffers[i].is_output) return "";
    if (seen[i].mismatches.wrong > 0) {
      return explain_mismatch(context_of(spec, i), seen[i].mismatches, data.criteria[i]);
    }
    const std::string& pinned = data.criteria[i].pinned_digest;
    if (pinned.empty() || pinned == seen[i].record.digest) return "";
    return fmt::format("the digest of '{}' is {}, and the job expects {}.{}", spec.buffers[i].name,
                       seen[i].record.digest, pinned,
                       seen[i].mismatches.checked > 0
                           ? "\nthe elements that were checked agree with the CPU: are the inputs "
                             "those that it was pinned for?"
                           : "");
  });
}

// Launches over the second poison, if any output holds the first.
std::optional<Failure> check_poison(LoadedCase& loaded, LaunchCheck& check) {
  const Readback& seen = check.readback;
  if (std::ranges::none_of(seen, [](const BufferReadback& it) { return it.poison.first > 0; })) {
    return std::nullopt;
  }
  launch(loaded, Poison::second);
  const Readback again = read_back_outputs(loaded);
  return failure_in_any(loaded.spec, Reason::unwritten, [&](std::size_t i) {
    const std::uint64_t unwritten = count_unwritten(seen[i].poison, again[i].poison);
    check.mismatches += unwritten - std::min(unwritten, seen[i].mismatches.wrong_poison);
    return unwritten > 0
               ? explain_unwritten(context_of(loaded.spec, i), seen[i].mismatches, unwritten)
               : "";
  });
}

// Results that are not repeatable may move within their tolerance, as sums by atomics do.
bool has_moved(const BufferReadback& before, const BufferReadback& after,
               const Criterion& criterion, bool repeatable) {
  if (before.record.digest == after.record.digest) return false;
  if (repeatable || criterion.needs_equal_bits() ||
      before.mismatches.wrong != after.mismatches.wrong) {
    return true;
  }
  const Dtype dtype = before.mismatches.dtype;
  const auto is_same = [&](const WrongElement& left, const WrongElement& right) {
    const auto value = [&](const WrongElement& element) {
      return element_at(dtype, std::as_bytes(std::span(&element.got_bits, 1)), 0);
    };
    const double rounding = 10 * info_of(dtype).rtol * std::abs(value(right).real());
    return left.index == right.index && error_ratio(value(left), value(right), rounding) <= 1;
  };
  return !std::ranges::equal(before.mismatches.examples, after.mismatches.examples, is_same);
}

void check_repeatability(LoadedCase& loaded, const TestData& data, const Readback& seen,
                         Failure& failure) {
  // A race may give the same result twice, so a quick case gets several tries.
  const Stopwatch elapsed;
  for (int repeat = 0; repeat == 0 || (repeat < 8 && elapsed.seconds() < 0.5); ++repeat) {
    launch(loaded, Poison::first);
    const Readback again = read_back_and_compare(loaded, data);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      if (!has_moved(seen[i], again[i], data.criteria[i], loaded.spec.program.portable)) continue;
      failure.reason = Reason::unstable;
      failure.message += fmt::format(
          "\nlaunched again, '{}' came out differently ({} wrong): a race, or the hardware",
          loaded.spec.buffers[i].name, again[i].mismatches.wrong);
      return;
    }
  }
  const bool elements_wrong =
      std::ranges::any_of(seen, [](const BufferReadback& it) { return it.mismatches.wrong > 0; });
  failure.message +=
      fmt::format("\nlaunched again, the result repeats{}",
                  elements_wrong ? ": a bug in the kernel, or in what it is checked against" : "");
}

}  // namespace

std::optional<Failure> check_guards(const Case& spec, const Readback& seen) {
  return failure_in_any(spec, Reason::out_of_bounds, [&](std::size_t i) {
    const auto& [before, after] = seen[i].guards;
    return (before ? explain_stray_writes(context_of(spec, i), *before, false) : "") +
           (before && after ? "\n" : "") +
           (after ? explain_stray_writes(context_of(spec, i), *after, true) : "");
  });
}

LaunchCheck check_launch(LoadedCase& loaded, const TestData& data, Keep keep, const Path& folder) {
  const Case& spec = loaded.spec;
  LaunchCheck check{.readback =
                        read_back_and_compare(loaded, data, keep == Keep::all ? folder : Path())};
  Readback& seen = check.readback;
  for (const OutputCheck& output : spec.checks) {
    const std::size_t i = output.buffer;
    const Criterion& criterion = data.criteria[i];
    const bool by_digest_alone = !criterion.has_values() && !criterion.pinned_digest.empty();
    check.checked += by_digest_alone ? spec.buffers[i].count() : seen[i].mismatches.checked;
    check.mismatches += seen[i].mismatches.wrong;
  }
  check.failure = check_findings(loaded.findings);
  if (!check.failure) check.failure = check_guards(spec, seen);
  if (!check.failure) check.failure = check_inputs(spec, seen);
  const bool memory_is_sound = !check.failure;
  if (memory_is_sound) check.failure = check_values(spec, data, seen);
  // Before another launch replaces them.
  if (check.failure && keep == Keep::failed) {
    const Readback written = read_back_outputs(loaded, folder);
    for (std::size_t i = 0; i < seen.size(); ++i) seen[i].record = written[i].record;
  }
  if (!memory_is_sound) return check;
  if (std::optional<Failure> unwritten = check_poison(loaded, check)) {
    check.failure = std::move(unwritten);
  } else if (check.failure) {
    check_repeatability(loaded, data, seen, *check.failure);
  }
  return check;
}

}  // namespace gridrun
