#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// Past these, the summary points to results.jsonl.
constexpr std::size_t most_rows = 60;
constexpr std::size_t most_failures = 25;

std::string indented(std::string_view lines, std::size_t columns) {
  return fmt::format("{}", fmt::join(split(lines, '\n'), "\n" + std::string(columns, ' ')));
}

std::string format_printed_elements(const Json& result) {
  std::vector<std::string> headings = {">i"};
  std::vector<std::vector<std::string>> columns;
  std::size_t rows = 0;
  for (const char* const side : {"inputs", "outputs"}) {
    for (const auto& [name, array] : result.at(side).items()) {
      if (!array.contains("first_elements")) continue;
      const bool updated = std::string_view(side) == "outputs" && result["inputs"].contains(name);
      headings.push_back(">" + name + (updated ? " (after)" : ""));
      rows = std::max(
          rows,
          columns.emplace_back(array["first_elements"].get<std::vector<std::string>>()).size());
    }
  }
  if (columns.empty()) return "";
  Table table(headings);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<std::string> cells = {std::to_string(row)};
    for (const auto& column : columns) cells.push_back(row < column.size() ? column[row] : "");
    table.add(cells);
  }
  return fmt::format("{}\n{}\n", printable(text_at(result, "/case")), table.text());
}

std::vector<std::string> summary_row(const Manifest& manifest, const Json& result) {
  const std::string mode = text_at(result, "/verify/mode");
  const Json::json_pointer median("/kernel_ms/median");
  const bool timed = result.contains(median);
  const std::string reason = text_at(result, "/reason");
  std::string note = text_at(result, "/status") == "not_run"
                         ? shortened(split(text_at(result, "/message"), '\n').front(), 200)
                         : "";
  if (text_at(result, "/telemetry/throttled") == "true") note = "throttled";
  return {text_at(result, "/case"),
          place_of(manifest, result),
          reason.empty() ? text_at(result, "/status") : "FAILED " + reason,
          timed && mode != "off"
              ? text_at(result, "/verify/checked") + (mode == "sample" ? " sampled" : "")
              : "",
          timed ? format_seconds(result[median].get<double>() / 1e3) : "",
          format_rate(result),
          note};
}

std::string format_closing(const RunRecord& record, const Json& summary) {
  const Counts counts = record.counts();
  std::map<std::string, std::size_t> models;
  for (const Json& device : summary["devices"]) {
    ++models[(text_at(device, "/kind") == "cpu" ? "the CPU, " : "") + text_at(device, "/name")];
  }
  std::vector<std::string> devices;
  devices.reserve(models.size());
  for (const auto& [name, count] : models) {
    devices.push_back(count > 1 ? fmt::format("{} ({} of them)", name, count) : name);
  }

  const std::string state = summary["state"];
  const std::string folder = record.folder().path;
  std::string text = format_counts(counts);
  if (!devices.empty()) text += fmt::format(" on {}", fmt::join(devices, " and "));
  for (const Json& note : summary["notes"]) text += "\nnote: " + text_at(note, "");
  text += fmt::format("\nrun: {} ({})\n", folder, state);
  if (counts.not_run > 0 && state != "running" && !record.folder().manifest.is_submitted()) {
    text += fmt::format("to finish it: gridrun resume {}\n", shell_quoted(folder));
  }
  return printable_lines(text);
}

}  // namespace

std::string text_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  if (!json.contains(path) || json[path].is_null()) return "";
  return json[path].is_string() ? json[path].get<std::string>() : to_text(json[path]);
}

std::string place_of(const Manifest& manifest, const Json& result) {
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  const std::string node = text_at(result, "/node");
  const std::string gpu = each_gpu ? "gpu:" + text_at(result, "/slot") : "";
  return node + (node.empty() || gpu.empty() ? "" : " ") + gpu;
}

std::string format_rate(const Json& result) {
  for (const auto& [pointer, unit] :
       {std::pair{"/rates/tflop_per_s", " TFLOP/s"}, {"/rates/gb_per_s", " GB/s"}}) {
    const Json::json_pointer path(pointer);
    if (!result.contains(path) || !result[path].is_number()) continue;
    const double rate = result[path];
    return (rate >= 100 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g}", rate)) + unit;
  }
  return "";
}

std::string format_counts(const Counts& counts) {
  std::string text = fmt::format("{} passed, {} failed", counts.passed, counts.failed);
  if (counts.unverified > 0) text += fmt::format(", {} unverified", counts.unverified);
  if (counts.not_run > 0) text += fmt::format(", {} not run", counts.not_run);
  return text;
}

std::string format_failure(const RunFolder& run, const Json& result) {
  constexpr std::size_t indent = 7;
  std::string body = fmt::format("{}  {}: {}", printable(text_at(result, "/case")),
                                 text_at(result, "/reason"), text_at(result, "/message"));
  if (const std::string place = place_of(run.manifest, result);
      !place.empty() || run.manifest.is_submitted()) {
    body += fmt::format(
        "\non {} {}",
        run.manifest.nodes.empty() ? trim(text_at(result, "/host") + " " + place) : place,
        text_at(result, "/device/uuid"));
  }
  body += "\nagain: " + printable(repeat_command(run.path, result));
  return "FAILED " + indented(printable_lines(body), indent) + "\n";
}

std::string format_summary(const RunRecord& record) {
  const Manifest& manifest = record.folder().manifest;
  const Counts counts = record.counts();
  const bool lists_all = counts.total() <= most_rows;
  std::string printed;
  std::string failures;
  Table table({"case", "where", "status", ">checked", ">kernel", ">rate", "note"});
  // A long run lists its failures, then its cases without a verdict, then passes, as room allows.
  const std::size_t failed_rows = std::min(counts.failed, most_rows);
  const std::size_t pending_rows = std::min(counts.not_run, lists_all ? most_rows : 10);
  std::size_t rows = 0;
  Counts seen;
  const auto add = [&](const Result& result) {
    seen.add(result.status);
    bool listed = lists_all || seen.passed + seen.unverified <= 20;
    if (result.status == Status::failed) listed = seen.failed <= failed_rows;
    if (result.status == Status::not_run) listed = seen.not_run <= pending_rows;
    if (!listed && result.line.find("\"first_elements\"") == std::string::npos) return;
    const Json fields = result.json();
    printed += format_printed_elements(fields);
    if (!listed) return;
    ++rows;
    table.add(summary_row(manifest, fields));
    if (result.status == Status::failed && seen.failed <= most_failures) {
      failures += "\n" + format_failure(record.folder(), fields);
    }
  };
  record.for_each_result(add, pending_rows);
  const std::string rest =
      rows < counts.total()
          ? fmt::format("... and {} more, in results.jsonl\n", counts.total() - rows)
          : "";
  return printed + table.text() + rest + failures + "\n" + format_closing(record, record.summary());
}

}  // namespace gridrun
