#include "execute/launch_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "execute/causes.hpp"
#include "execute/emulation.hpp"
#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

BufferContext context_of(const LoadedCase& loaded, std::size_t array) {
  const Case& spec = loaded.spec;
  const GuardedArray& it = loaded.buffers.arrays()[array];
  // A built-in's plain kernel is right under any geometry, so only a user's launch is in doubt.
  return {it.name, it.shape, spec.program.user_kernel() ? spec.program.launch : std::nullopt};
}

// Joins what `explain(index)` has to say, if anything.
template <class Explain>
std::optional<Failure> failure_in_any(std::size_t count, Reason reason, const Explain& explain) {
  std::string message;
  for (std::size_t i = 0; i < count; ++i) {
    if (const std::string text = explain(i); !text.empty()) {
      message += (message.empty() ? "" : "\n") + text;
    }
  }
  return message.empty() ? std::nullopt : std::optional(Failure{reason, message});
}

std::optional<Failure> check_inputs(const LoadedCase& loaded, const Readback& seen) {
  return failure_in_any(seen.buffers.size(), Reason::input_modified, [&](std::size_t i) {
    const Mismatches& found = seen.buffers[i].mismatches;
    const bool changed = !loaded.spec.buffers[i].is_output && found.wrong > 0;
    return changed ? explain_modified_input(context_of(loaded, i), found) : "";
  });
}

std::optional<Failure> check_unchanged(const LoadedCase& loaded, const TestData& data,
                                       const Readback& seen) {
  return failure_in_any(seen.buffers.size(), Reason::unwritten, [&](std::size_t i) {
    const Mismatches& found = seen.buffers[i].mismatches;
    // With other wrong elements beside them, those are the better lead.
    return found.unchanged.is_unwritten() && found.wrong <= found.unchanged.left
               ? explain_unchanged(context_of(loaded, i), found, data.criteria[i])
               : "";
  });
}

std::optional<Failure> check_values(const LoadedCase& loaded, const TestData& data,
                                    const Readback& seen) {
  return failure_in_any(seen.buffers.size(), Reason::mismatch, [&](std::size_t i) -> std::string {
    const auto& [found, poison, record] = seen.buffers[i];
    if (!loaded.spec.buffers[i].is_output) return "";
    if (found.wrong > 0) {
      BufferContext output = context_of(loaded, i);
      output.inputs = data.inputs.held;
      return explain_mismatch(output, found, data.criteria[i]);
    }
    const std::string& pinned = data.criteria[i].pinned_digest;
    if (pinned.empty() || pinned == record.digest) return "";
    return fmt::format(
        "the digest of '{}' is {}, and the job expects {}.{}", record.name, record.digest, pinned,
        found.checked > 0 ? "\nthe elements that were checked agree with the CPU: are the inputs "
                            "those that it was pinned for?"
                          : "");
  });
}

// Launches over the second poison, if any output holds the first. That launch is compared too,
// since later ones are compared with what it leaves.
std::optional<Failure> check_poison(LoadedCase& loaded, const TestData& data, LaunchCheck& check) {
  const std::vector<BufferReadback>& seen = check.readback.buffers;
  if (std::ranges::none_of(seen, [](const BufferReadback& it) { return it.poison.first > 0; })) {
    return std::nullopt;
  }
  launch_for_checking(loaded, Poison::second);
  const Readback again = read_back_and_compare(loaded, data);
  std::optional<Failure> failure =
      failure_in_any(seen.size(), Reason::unwritten, [&](std::size_t i) {
        const std::uint64_t unwritten = count_unwritten(seen[i].poison, again.buffers[i].poison);
        check.mismatches += unwritten - std::min(unwritten, seen[i].mismatches.wrong_poison);
        return unwritten > 0
                   ? explain_unwritten(context_of(loaded, i), seen[i].mismatches, unwritten)
                   : "";
      });
  if (failure || check.failure || loaded.spec.options.rules < 2) return failure;
  failure = check_values(loaded, data, again);
  if (failure) failure = {Reason::unstable, "launched again, " + failure->message};
  return failure;
}

// Adds what further launches tell of a failure in the values.
void investigate(LoadedCase& loaded, const TestData& data, const Readback& seen, Failure& failure) {
  constexpr double slowest_for_experiments = 2;
  const bool is_mismatch = failure.reason == Reason::mismatch;
  const Stopwatch elapsed;
  if (is_mismatch && !check_repeatability(loaded, data, seen, failure)) return;
  if (loaded.spec.program.user_kernel() && elapsed.seconds() < slowest_for_experiments &&
      find_cause(loaded, data, seen, failure)) {
    return;
  }
  if (!is_mismatch) return;
  const bool elements_wrong = std::ranges::any_of(
      seen.buffers, [](const BufferReadback& it) { return it.mismatches.wrong > 0; });
  failure.message +=
      fmt::format("\nlaunched again, the result repeats{}",
                  elements_wrong ? ": a bug in the kernel, or in what it is checked against" : "");
}

}  // namespace

std::optional<Failure> check_guards(const LoadedCase& loaded, const StrayWrites& strays) {
  return failure_in_any(strays.guards.size(), Reason::out_of_bounds, [&](std::size_t i) {
    const auto& [before, after] = strays.guards[i];
    const BufferContext array = context_of(loaded, i);
    std::string text = before ? explain_stray_writes(array, *before, false) : "";
    const char* const gap = before ? "\n" : "";
    if (after) return text + gap + explain_stray_writes(array, *after, true);
    if (!strays.far || strays.far->array != i) return text;
    return fmt::format("{}{}a write far past the end of '{}' {}.\nat flat index {}", text, gap,
                       array.name, format_shape(array.shape), strays.far->index);
  });
}

LaunchCheck check_launch(LoadedCase& loaded, const TestData& data, Keep keep, const Path& folder) {
  const Case& spec = loaded.spec;
  LaunchCheck check{.readback =
                        read_back_and_compare(loaded, data, keep == Keep::all ? folder : Path())};
  Readback& seen = check.readback;
  for (const OutputCheck& output : spec.checks) {
    const Criterion& criterion = data.criteria[output.buffer];
    const Mismatches& found = seen.buffers[output.buffer].mismatches;
    const bool by_digest_alone = !criterion.has_values() && !criterion.pinned_digest.empty();
    check.checked += by_digest_alone ? spec.buffers[output.buffer].count() : found.checked;
    check.mismatches +=
        std::max(found.wrong, found.unchanged.is_unwritten() ? found.unchanged.left : 0);
  }
  check.failure = failure_from(loaded.findings);
  if (!check.failure) check.failure = check_guards(loaded, seen.strays);
  if (!check.failure) check.failure = check_inputs(loaded, seen);
  if (!check.failure) check.failure = check_unchanged(loaded, data, seen);
  const bool is_explained = check.failure.has_value();
  if (!is_explained) check.failure = check_values(loaded, data, seen);
  // Before another launch replaces them.
  if (check.failure && keep == Keep::failed) {
    const Readback written = read_back_outputs(loaded, folder);
    seen.write_error = written.write_error;
    for (std::size_t i = 0; i < seen.buffers.size(); ++i) {
      seen.buffers[i].record = written.buffers[i].record;
    }
  }
  if (is_explained) return check;
  if (std::optional<Failure> failure = check_poison(loaded, data, check)) {
    check.failure = std::move(failure);
  }
  if (check.failure && check.failure->reason != Reason::unstable) {
    investigate(loaded, data, seen, *check.failure);
  }
  return check;
}

}  // namespace gridrun
