#include "report/result_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "case/geometry.hpp"

namespace gridrun {

std::string place_of(const Manifest& manifest, const CaseResult& result) {
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  const std::string gpu = each_gpu ? fmt::format("gpu:{}", result.key.slot) : "";
  return result.node + (result.node.empty() || gpu.empty() ? "" : " ") + gpu;
}

std::string format_rate(const CaseResult& result) {
  const Rates& rates = result.measured.rates;
  const std::optional<double> rate = rates.tflop_per_s ? rates.tflop_per_s : rates.gb_per_s;
  if (!rate) return "";
  return (*rate >= 100 ? fmt::format("{:.0f}", *rate) : fmt::format("{:.3g}", *rate)) +
         (rates.tflop_per_s ? " TFLOP/s" : " GB/s");
}

std::string format_margin(const CaseResult& result) {
  const std::optional<Rule> rule = result.rule();
  if (!rule) return "";
  if (rule == Rule::bits) return "bits";
  const double margin = result.margin().value_or(0);
  return margin < 1e300 ? fmt::format("{:.3g} of {}", margin, name_of(*rule))
                        : fmt::format("beyond any {}", name_of(*rule));
}

std::string format_metrics(const CaseResult& result) {
  std::string text;
  for (const auto& [name, value] : result.measured.metrics) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, value);
  }
  return text;
}

std::string launch_text(const CaseResult& result) {
  if (!result.launch) return "auto";
  const std::uint64_t shared = result.launch->shared_bytes;
  return format_launch(*result.launch) + (shared > 0 ? fmt::format(", {} B shared", shared) : "");
}

std::string repeat_command(const RunFolder& run, std::string_view id, const ResultKey& key) {
  const Manifest& manifest = run.manifest;
  std::string place = key.slot > 0 ? fmt::format(" --device gpu:{}", key.slot) : "";
  if (manifest.is_submitted()) place = " --submit";
  if (!manifest.nodes.empty())
    place = " --submit --nodes " + shell_quoted(manifest.nodes.at(key.shard));
  return fmt::format("gridrun reproduce {} --only {}{}", shell_quoted(run.path.native()),
                     shell_quoted(pattern_for(id)), place);
}

std::string format_failure(const RunFolder& run, const CaseResult& result) {
  std::string body =
      fmt::format("{}  {}: {}", printable(result.name.id), result.reason(), result.message());
  if (const std::string place = place_of(run.manifest, result);
      !place.empty() || run.manifest.is_submitted()) {
    body += fmt::format("\non {} {}",
                        run.manifest.nodes.empty() ? trim(result.host + " " + place) : place,
                        result.uuid());
  }
  if (result.process) body += "\noutput: " + (run.path / result.process->output_file).native();
  body += "\nagain: " + printable(repeat_command(run, result.name.id, result.key));
  // Only a user's kernel on a GPU has resources.
  if (result.measured.resources && (result.reason() == "unstable" || result.reason() == "fault")) {
    body += fmt::format("\nto find its line: {} --device cpu",
                        printable(repeat_command({run.path}, result.name.id, {})));
  }
  return fmt::format("FAILED {}\n", fmt::join(split(printable_lines(body), '\n'), "\n       "));
}

}  // namespace gridrun
