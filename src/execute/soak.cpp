#include "execute/soak.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

struct Difference {
  std::size_t buffer;
  WrongElement element;
};

std::optional<Difference> difference_from_copies(const LoadedCase& loaded) {
  for (const OutputCheck& check : loaded.spec.checks) {
    const Buffer& output = loaded.spec.buffers[check.buffer];
    const std::byte* const got = loaded.buffers.start(check.buffer);
    const std::byte* const want = loaded.buffers.verified_copy(check.buffer);
    const auto offset = loaded.device.memory().first_difference(got, want, output.bytes());
    if (!offset) continue;
    const std::size_t size = size_of(output.dtype);
    const std::uint64_t index = *offset / size;
    const auto fetch = [&](const std::byte* array) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, loaded.stream().fetch(array + (index * size), size).data(), size);
      return bits;
    };
    return Difference{check.buffer, {index, fetch(got), fetch(want)}};
  }
  return std::nullopt;
}

// A result that is not exact may differ within its tolerance, which takes the CPU to decide. If
// it may not, this is the difference to report.
std::optional<Difference> beyond_own_check(LoadedCase& loaded, const TestData& data,
                                           const Difference& difference) {
  const Criterion& criterion = data.criteria[difference.buffer];
  if (loaded.spec.program.portable || criterion.needs_equal_bits() ||
      !criterion.pinned_digest.empty()) {
    return difference;
  }
  const Readback seen = read_back_and_compare(loaded, data);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen[i].mismatches.wrong > 0) return Difference{i, seen[i].mismatches.examples.front()};
  }
  return std::nullopt;
}

std::string explain_difference(const Buffer& buffer, const WrongElement& element,
                               std::uint64_t launch, double seconds) {
  return fmt::format(
      "launch {}, {} into the soak, differs from the verified result.\n"
      "'{}' {} got {} ({:#x}), wanted {} ({:#x}); the bits that differ are {:#x}",
      launch, format_seconds(seconds), buffer.name, format_index(buffer.shape, element.index),
      format_bits(buffer.dtype, element.got_bits), element.got_bits,
      format_bits(buffer.dtype, element.want_bits), element.want_bits,
      element.got_bits ^ element.want_bits);
}

// The kernel's speed over time, in at most about sixty windows.
class RateSeries {
 public:
  RateSeries(double total_seconds, TelemetryLog& telemetry)
      : window_seconds_(std::max(1.0, total_seconds / 60)), telemetry_(telemetry) {}

  void add(double milliseconds, double now) {
    busy_ms_ += milliseconds;
    ++launches_;
    if (now >= window_seconds_ * static_cast<double>(points_.size() + 1)) close_window(now);
  }

  std::vector<SoakWindow> finish(double now) {
    if (launches_ > 0) close_window(now);
    return points_;
  }

 private:
  void close_window(double now) {
    points_.push_back({now, launches_, busy_ms_ / static_cast<double>(launches_),
                       telemetry_.read().value_or(Telemetry())});
    busy_ms_ = 0;
    launches_ = 0;
  }

  double window_seconds_;
  TelemetryLog& telemetry_;
  std::vector<SoakWindow> points_;
  double busy_ms_ = 0;
  std::uint64_t launches_ = 0;
};

}  // namespace

SoakOutcome soak(LoadedCase& loaded, const TestData& data, TelemetryLog& telemetry) {
  const Case& spec = loaded.spec;
  for (const OutputCheck& check : spec.checks) {
    loaded.stream().copy(loaded.buffers.verified_copy(check.buffer),
                         loaded.buffers.start(check.buffer), spec.buffers[check.buffer].bytes());
  }
  SoakOutcome outcome;
  SoakSummary& summary = outcome.summary;
  RateSeries series(spec.options.soak_seconds, telemetry);
  double busy_ms = 0;
  const Stopwatch elapsed;
  do {
    // Poison each time, or a launch that wrote nothing would pass on the last one's result.
    const Poison poison = ++summary.launches % 2 == 0 ? Poison::first : Poison::second;
    const double milliseconds = launch(loaded, poison).value_or(0);
    busy_ms += milliseconds;
    series.add(milliseconds, elapsed.seconds());
    std::optional<Difference> difference = difference_from_copies(loaded);
    if (!difference) continue;
    difference = beyond_own_check(loaded, data, *difference);
    if (!difference) {
      ++summary.within_tolerance;
      continue;
    }
    const auto& [buffer, element] = *difference;
    outcome.failure = {Reason::unstable, explain_difference(spec.buffers[buffer], element,
                                                            summary.launches, elapsed.seconds())};
    summary.difference = {summary.launches, spec.buffers[buffer].name, element.index,
                          element.got_bits, element.want_bits};
  } while (!outcome.failure && elapsed.seconds() < spec.options.soak_seconds);
  summary.seconds = elapsed.seconds();
  summary.busy = busy_ms / 1e3 / summary.seconds;
  summary.series = series.finish(summary.seconds);
  return outcome;
}

}  // namespace gridrun
