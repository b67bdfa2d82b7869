#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

// A heading, and the field of a result under it. with_csv_fields() adds those that results lack.
constexpr auto csv_columns = std::to_array<std::pair<const char*, const char*>>({
    {"run", "/run"},
    {"created", "/created"},
    {"case", "/case"},
    {"job", "/job"},
    {"status", "/status"},
    {"reason", "/reason"},
    {"host", "/host"},
    {"node", "/node"},
    {"slot", "/slot"},
    {"device", "/device/name"},
    {"uuid", "/device/uuid"},
    {"op", "/op"},
    {"dtype", "/dtype"},
    {"grid", "/launch/grid"},
    {"block", "/launch/block"},
    {"verify", "/verify/mode"},
    {"checked", "/verify/checked"},
    {"mismatches", "/verify/mismatches"},
    {"median_ms", "/kernel_ms/median"},
    {"min_ms", "/kernel_ms/min"},
    {"spread", "/kernel_ms/spread"},
    {"samples", "/kernel_ms/samples"},
    {"gb_per_s", "/rates/gb_per_s"},
    {"tflop_per_s", "/rates/tflop_per_s"},
    {"sm_clock_mhz", "/telemetry/sm_clock_mhz"},
    {"temperature_c", "/telemetry/temperature_c"},
    {"power_w", "/telemetry/power_w"},
    {"throttled", "/telemetry/throttled"},
    {"output_digests", "/output_digests"},
    {"message", "/message"},
});

Json with_csv_fields(const RunFolder& run, Json result) {
  std::vector<std::string> digests;
  for (const auto& [name, digest] : digests_of(result.at("outputs"))) {
    digests.push_back(fmt::format("{}:{}", name, digest));
  }
  result["output_digests"] = fmt::format("{}", fmt::join(digests, " "));
  result["run"] = run.path.native();
  result["created"] = run.manifest.created;
  return result;
}

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number() || value.is_boolean()) return to_text(value);
  std::string text = printable_lines(text_at(value, ""));
  // A spreadsheet would run it as a formula, quoted or not.
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  return fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
}

struct CsvRow {
  std::string fixed_cells;
  std::vector<std::string> swept_cells;  // for the paths known by then
};

}  // namespace

std::string format_csv(const Report& report) {
  std::vector<Json::json_pointer> pointers;
  std::vector<std::string> headings;
  for (const auto& [heading, pointer] : csv_columns) {
    headings.emplace_back(heading);
    pointers.emplace_back(pointer);
  }
  std::map<std::string, std::size_t> swept_paths;
  std::vector<CsvRow> rows;
  report.for_each_run([&](const RunRecord& record) {
    record.for_each_result([&](const Result& result) {
      const Json fields = with_csv_fields(record.folder(), result.json());
      CsvRow& row = rows.emplace_back();
      for (const Json::json_pointer& pointer : pointers) {
        row.fixed_cells += (fields.contains(pointer) ? csv_cell(fields[pointer]) : "") + ",";
      }
      row.fixed_cells.pop_back();
      for (const auto& [path, value] : fields.at("sweep").items()) {
        const auto [column, is_new] = swept_paths.try_emplace(path, swept_paths.size());
        if (is_new) headings.push_back(csv_cell("sweep." + path));
        row.swept_cells.resize(swept_paths.size());
        row.swept_cells[column->second] = csv_cell(value);
      }
    });
  });
  std::string text = fmt::format("{}\r\n", fmt::join(headings, ","));
  for (CsvRow& row : rows) {
    row.swept_cells.resize(swept_paths.size());
    text += row.fixed_cells;
    for (const std::string& cell : row.swept_cells) text += "," + cell;
    text += "\r\n";
  }
  return text;
}

}  // namespace gridrun
