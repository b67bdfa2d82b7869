#include "run/soak.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

struct Difference {
  std::size_t buffer;
  WrongElement element;
};

std::uint64_t fetch_element(Device& device, const std::byte* array, std::uint64_t index,
                            std::size_t size) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, device.channel(0).fetch(array + (index * size), size).data(), size);
  return bits;
}

std::optional<Difference> difference_from_spares(Rig& rig) {
  for (std::size_t i = 0; i < rig.spec().buffers.size(); ++i) {
    const Buffer& output = rig.spec().buffers[i];
    if (!output.is_output) continue;
    const auto offset = rig.device().first_difference(rig.buffer(i), rig.spare(i), output.bytes());
    if (!offset) continue;
    const std::size_t size = size_of(output.dtype);
    const std::uint64_t index = *offset / size;
    return Difference{i,
                      {index, fetch_element(rig.device(), rig.buffer(i), index, size),
                       fetch_element(rig.device(), rig.spare(i), index, size)}};
  }
  return std::nullopt;
}

// A result that is not exact may differ within its tolerance, which takes the CPU to decide. If
// it may not, this is the difference to report.
std::optional<Difference> beyond_own_check(Rig& rig, const Trial& trial,
                                           const Difference& difference) {
  const Case& spec = rig.spec();
  const Expectation& expectation = trial.expectations[difference.buffer];
  if (spec.operation->exact() || !expectation.excess ||
      !spec.files[difference.buffer].pinned_digest.empty()) {
    return difference;
  }
  const Inspection seen = rig.inspect(trial, Rig::Depth::everything);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen[i].findings.wrong > 0) return Difference{i, seen[i].findings.examples.front()};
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

  Json finish(double now) {
    if (launches_ > 0) close_window(now);
    return points_;
  }

 private:
  void close_window(double now) {
    Json point = {{"seconds", std::round(now * 1e3) / 1e3},
                  {"launches", launches_},
                  {"kernel_ms", busy_ms_ / static_cast<double>(launches_)}};
    if (const std::optional<Telemetry>& state = telemetry_.read()) {
      if (state->sm_clock_mhz) point["sm_clock_mhz"] = *state->sm_clock_mhz;
      if (state->temperature_c) point["temperature_c"] = *state->temperature_c;
      if (state->power_w) point["power_w"] = *state->power_w;
    }
    points_.push_back(std::move(point));
    busy_ms_ = 0;
    launches_ = 0;
  }

  double window_seconds_;
  TelemetryLog& telemetry_;
  Json points_ = Json::array();
  double busy_ms_ = 0;
  std::uint64_t launches_ = 0;
};

}  // namespace

SoakOutcome soak(Rig& rig, const Trial& trial, TelemetryLog& telemetry) {
  const Case& spec = rig.spec();
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    if (spec.buffers[i].is_output) {
      rig.device().channel(0).copy(rig.spare(i), rig.buffer(i), spec.buffers[i].bytes());
    }
  }
  SoakOutcome outcome;
  RateSeries series(spec.soak_seconds, telemetry);
  std::uint64_t launches = 0;
  std::uint64_t tolerated = 0;
  double busy_ms = 0;
  Json difference_record;
  const Stopwatch elapsed;
  while (!outcome.failure && (launches == 0 || elapsed.seconds() < spec.soak_seconds)) {
    // Poison each time, or a launch that wrote nothing would pass on the last one's result.
    const double milliseconds = rig.launch(++launches % 2 == 0 ? Poison::first : Poison::second);
    busy_ms += milliseconds;
    series.add(milliseconds, elapsed.seconds());
    std::optional<Difference> difference = difference_from_spares(rig);
    if (!difference) continue;
    difference = beyond_own_check(rig, trial, *difference);
    if (!difference) {
      ++tolerated;
      continue;
    }
    const auto& [buffer, element] = *difference;
    outcome.failure = {Reason::unstable, explain_difference(spec.buffers[buffer], element, launches,
                                                            elapsed.seconds())};
    difference_record = {{"launch", launches},
                         {"buffer", spec.buffers[buffer].name},
                         {"index", element.index},
                         {"got_bits", fmt::format("{:#x}", element.got_bits)},
                         {"want_bits", fmt::format("{:#x}", element.want_bits)}};
  }
  const double seconds = elapsed.seconds();
  outcome.record = {{"seconds", seconds},
                    {"launches", launches},
                    {"busy", busy_ms / 1e3 / seconds},
                    {"within_tolerance", tolerated},
                    {"difference", difference_record},
                    {"series", series.finish(seconds)}};
  return outcome;
}

}  // namespace gridrun
