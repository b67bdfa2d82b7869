#include "execute/result_parts.hpp"

#include "verify/diagnosis.hpp"

namespace gridrun {
namespace {

std::optional<double> rate(double amount, double seconds, double unit) {
  return amount > 0 && seconds > 0 ? std::optional(amount / seconds / unit) : std::nullopt;
}

}  // namespace

std::vector<Evidence> evidence_of(const Case& spec, const TestData& data, const Readback& seen) {
  std::vector<Evidence> evidence;
  for (const OutputCheck& check : spec.checks) {
    const Criterion& criterion = data.criteria[check.buffer];
    const std::string& output = spec.buffers[check.buffer].name;
    const auto& [found, poison, record] = seen.buffers[check.buffer];
    if (criterion.has_values()) {
      const double blind = static_cast<double>(found.blind) /
                           static_cast<double>(std::max<std::uint64_t>(found.nonzero, 1));
      evidence.push_back({output, criterion.reference, criterion.expected.rule, criterion.tolerance,
                          found.max_error, found.margin, blind,
                          found.margin == 0 ? criterion.expected.model : ""});
    } else if (!criterion.pinned_digest.empty()) {
      const double margin = record.digest == criterion.pinned_digest ? 0 : HUGE_VAL;
      evidence.push_back({.output = output, .reference = "digest", .margin = margin});
    }
  }
  return evidence;
}

WrongElements wrong_elements(const Mismatches& mismatches) {
  constexpr std::size_t listed = 8;
  WrongElements wrong{
      mismatches.wrong, {}, mismatches.map_rows(), mismatches.map_columns(), mismatches.map};
  for (const WrongElement& element : mismatches.examples) {
    if (wrong.first.size() == listed) break;
    wrong.first.push_back({element.index, format_bits(mismatches.dtype, element.got_bits),
                           format_bits(mismatches.dtype, element.want_bits)});
  }
  return wrong;
}

Rates rates_of(const LoadedCase& loaded, double kernel_milliseconds) {
  double bytes = 0;
  for (const Buffer& buffer : loaded.spec.buffers) {
    if (buffer.is_scratch) continue;
    bytes += static_cast<double>(buffer.bytes()) * (buffer.is_in_place() ? 2 : 1);
  }
  const auto copy_rate = [&](std::uint64_t copied, Stage stage) {
    return rate(static_cast<double>(copied), loaded.clock.seconds(stage), 1e9);
  };
  return {rate(loaded.spec.program.bytes.value_or(bytes), kernel_milliseconds / 1e3, 1e9),
          rate(loaded.spec.program.flops, kernel_milliseconds / 1e3, 1e12),
          copy_rate(loaded.bytes_uploaded, Stage::upload),
          copy_rate(loaded.bytes_downloaded, Stage::download)};
}

std::vector<std::pair<std::string, double>> stage_times(const StageClock& clock,
                                                        double total_seconds) {
  std::vector<std::pair<std::string, double>> times;
  for (std::size_t stage = 0; stage < stage_names.size(); ++stage) {
    const double seconds = clock.seconds(static_cast<Stage>(stage));
    if (seconds > 0) times.emplace_back(stage_names[stage], seconds * 1e3);
  }
  times.emplace_back("total", total_seconds * 1e3);
  return times;
}

}  // namespace gridrun
