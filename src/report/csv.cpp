#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "record/json_fields.hpp"
#include "record/measurement_json.hpp"
#include "record/ranking.hpp"
#include "report/changes.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

// The first columns, in order. Each swept path and each metric adds one more.
Json csv_fields(const RunFolder& run, const CaseResult& result) {
  const auto member = []<class Part, class Value>(const std::optional<Part>& part,
                                                  Value Part::* field) {
    return part ? Json((*part).*field) : Json();
  };
  const Measurements& measured = result.measured;
  const Telemetry state = measured.telemetry.value_or(TelemetrySummary()).last;
  const bool has_spread = measured.kernel_ms && measured.kernel_ms->samples > 1;
  std::vector<std::string> digests;
  for (const auto& [name, digest] : digests_of(result.outputs)) {
    digests.push_back(fmt::format("{}:{}", name, digest));
  }
  return {{"run", run.path.native()},
          {"created", run.manifest.created},
          {"case", result.name.id},
          {"job", result.name.job},
          {"status", name_of(result.status())},
          {"reason", or_null(std::string(result.reason()))},
          {"host", or_null(result.host)},
          {"node", or_null(result.node)},
          {"slot", result.key.slot},
          {"device", or_null(result.model())},
          {"uuid", or_null(result.uuid())},
          {"op", member(result.summary, &CaseSummary::op)},
          {"dtype", member(result.summary, &CaseSummary::dtype)},
          {"grid", member(result.launch, &LaunchShape::grid)},
          {"block", member(result.launch, &LaunchShape::block)},
          {"verify", result.verify ? Json(name_of(result.verify->mode)) : Json()},
          {"checked", member(result.verify, &Verification::checked)},
          {"mismatches", member(result.verify, &Verification::mismatches)},
          {"median_ms", member(measured.kernel_ms, &TimingSummary::median)},
          {"min_ms", member(measured.kernel_ms, &TimingSummary::min)},
          {"spread", has_spread ? member(measured.kernel_ms, &TimingSummary::spread) : Json()},
          {"samples", member(measured.kernel_ms, &TimingSummary::samples)},
          {"gb_per_s", or_null(measured.rates.gb_per_s)},
          {"tflop_per_s", or_null(measured.rates.tflop_per_s)},
          {"sm_clock_mhz", or_null(state.sm_clock_mhz)},
          {"temperature_c", or_null(state.temperature_c)},
          {"power_w", or_null(state.power_w)},
          {"throttled", member(measured.telemetry, &TelemetrySummary::throttled)},
          {"output_digests", fmt::format("{}", fmt::join(digests, " "))},
          {"message", or_null(result.message())},
          {"rule", result.rule() ? Json(name_of(result.rule().value_or(Rule::bits))) : Json()},
          {"margin", or_null(result.margin())},
          {"warnings", or_null(fmt::format("{}", fmt::join(result.warnings, "\n")))},
          {"rank", nullptr},
          {"ratio_to_best", nullptr},
          {"tie", nullptr},
          {"speedup", rounded_figure(result.speedup())},
          {"registers", member(measured.resources, &KernelResources::registers)},
          {"spill_bytes", or_null(measured.resources.value_or(KernelResources()).spill_bytes)},
          {"shared_bytes", measured.resources ? Json(result.shared_bytes()) : Json()},
          {"step", member(result.tune, &TuneRecord::step)}};
}

// The columns of a ranking, for each case that has a rank.
std::map<ResultKey, Json> rank_fields(const RunRecord& record) {
  std::map<ResultKey, Json> fields;
  for (const Ranking& ranking : rank_all(record)) {
    for (std::size_t rank = 0; rank < ranking.cases.size(); ++rank) {
      const RankedCase& ranked = ranking.cases[rank];
      fields[ranked.key] = {{"rank", rank + 1},
                            {"ratio_to_best", rounded_figure(ranking.ratio_to_best(ranked))},
                            {"tie", ranked.ties}};
    }
  }
  return fields;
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
  std::vector<std::string> added_cells;  // for the columns known by then
};

}  // namespace

std::string format_csv(const Report& report) {
  std::vector<std::string> headings;
  const Json blank = csv_fields({}, {});
  for (const auto& [heading, nothing] : blank.items()) headings.push_back(heading);
  std::map<std::string, std::size_t> added_columns;
  std::vector<CsvRow> rows;
  report.for_each_run([&](const RunRecord& record) {
    const std::map<ResultKey, Json> ranks = rank_fields(record);
    record.for_each_decoded([&](const CaseResult& decoded) {
      CsvRow& row = rows.emplace_back();
      Json fields = csv_fields(record.folder(), decoded);
      if (ranks.contains(decoded.key)) fields.update(ranks.at(decoded.key));
      for (const Json& field : fields) row.fixed_cells += csv_cell(field) + ",";
      row.fixed_cells.pop_back();
      const auto add_cell = [&](const std::string& heading, const Json& value) {
        const auto [column, is_new] = added_columns.try_emplace(heading, added_columns.size());
        if (is_new) headings.push_back(csv_cell(heading));
        row.added_cells.resize(added_columns.size());
        row.added_cells[column->second] = csv_cell(value);
      };
      for (const auto& [path, value] : decoded.name.sweep.items()) add_cell("sweep." + path, value);
      for (const auto& [name, value] : decoded.measured.metrics) add_cell("metrics." + name, value);
    });
  });
  std::string text = fmt::format("{}\r\n", fmt::join(headings, ","));
  for (CsvRow& row : rows) {
    row.added_cells.resize(added_columns.size());
    text += row.fixed_cells;
    for (const std::string& cell : row.added_cells) text += "," + cell;
    text += "\r\n";
  }
  return text;
}

}  // namespace gridrun
