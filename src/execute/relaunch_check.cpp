#include "execute/relaunch_check.hpp"

#include <fmt/format.h>

#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

bool is_poison(Dtype dtype, std::uint64_t bits) {
  return bits == poison_bits(dtype, Poison::first) || bits == poison_bits(dtype, Poison::second);
}

}  // namespace

RelaunchCheck::RelaunchCheck(LoadedCase& loaded, const TestData& data,
                             std::function<const TestData&()> whole_data)
    : loaded_(loaded), data_(data), whole_data_(std::move(whole_data)) {
  for (const OutputCheck& check : loaded.spec.checks) {
    loaded.stream().copy(loaded.buffers.verified_copy(check.buffer),
                         loaded.buffers.start(check.buffer),
                         loaded.spec.buffers[check.buffer].bytes());
  }
}

std::optional<ChangedElement> RelaunchCheck::first_change(std::size_t buffer) const {
  const Buffer& output = loaded_.spec.buffers[buffer];
  const std::byte* const got = loaded_.buffers.start(buffer);
  const std::byte* const want = loaded_.buffers.verified_copy(buffer);
  const auto offset = loaded_.device.memory().first_difference(got, want, output.bytes());
  if (!offset) return std::nullopt;
  const std::uint64_t index = *offset / size_of(output.dtype);
  return ChangedElement{buffer,
                        {index, fetch_bits(loaded_, got, output.dtype, index),
                         fetch_bits(loaded_, want, output.dtype, index)}};
}

bool RelaunchCheck::may_change(std::size_t buffer) const {
  const Criterion& criterion = data_.criteria[buffer];
  return !is_repeatable(loaded_.spec) && criterion.pinned_digest.empty() &&
         !(criterion.has_values() && criterion.needs_equal_bits());
}

std::optional<ChangedElement> RelaunchCheck::check(bool any_change_fails) {
  ++loaded_.launches_compared;
  bool needs_reference = false;
  for (const OutputCheck& output : loaded_.spec.checks) {
    const std::optional<ChangedElement> changed = first_change(output.buffer);
    if (!changed) continue;
    const Buffer& buffer = loaded_.spec.buffers[output.buffer];
    if (data_.criteria[output.buffer].has_values() && may_change(output.buffer)) {
      needs_reference = true;
    } else if (data_.criteria[output.buffer].has_values() || any_change_fails ||
               !data_.criteria[output.buffer].pinned_digest.empty() ||
               (!is_integer(buffer.dtype) && is_poison(buffer.dtype, changed->element.got_bits))) {
      return changed;
    }
  }
  if (!needs_reference) return std::nullopt;
  const TestData& whole = whole_data_();
  const Readback seen = read_back_and_compare(loaded_, whole);
  --loaded_.launches_compared;  // it is the same launch
  for (std::size_t i = 0; i < seen.buffers.size(); ++i) {
    const Mismatches& found = seen.buffers[i].mismatches;
    if (found.wrong > 0) return ChangedElement{i, found.examples.front()};
    if (found.unchanged.is_unwritten()) return first_change(i);
  }
  ++within_tolerance_;
  return std::nullopt;
}

Failure RelaunchCheck::failure(const ChangedElement& changed, std::string_view which) const {
  const Buffer& buffer = loaded_.spec.buffers[changed.buffer];
  const WrongElement& element = changed.element;
  return {Reason::unstable,
          fmt::format("{} differs from the verified result.\n'{}' {} got {} ({:#x}), wanted {} "
                      "({:#x}); {}",
                      which, buffer.name, format_index(buffer.shape, element.index),
                      format_bits(buffer.dtype, element.got_bits), element.got_bits,
                      format_bits(buffer.dtype, element.want_bits), element.want_bits,
                      is_poison(buffer.dtype, element.got_bits)
                          ? "that is the poison, so this launch did not write it"
                          : fmt::format("the bits that differ are {:#x}",
                                        element.got_bits ^ element.want_bits))};
}

}  // namespace gridrun
