#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/health_text.hpp"
#include "report/ranking_text.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// Past these, the summary points to results.jsonl.
constexpr std::size_t most_rows = 60;
constexpr std::size_t most_failures = 25;

std::string format_printed_elements(const CaseResult& result) {
  std::vector<std::string> headings = {">i"};
  std::vector<std::vector<std::string>> columns;
  std::size_t rows = 0;
  for (const auto* const side : {&result.inputs, &result.outputs}) {
    for (const ArrayRecord& array : *side) {
      if (array.first_elements.empty()) continue;
      const bool updated = side == &result.outputs &&
                           std::ranges::count(result.inputs, array.name, &ArrayRecord::name) > 0;
      headings.push_back(">" + array.name + (updated ? " (after)" : ""));
      rows = std::max(rows, columns.emplace_back(array.first_elements).size());
    }
  }
  if (columns.empty()) return "";
  Table table(headings);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<std::string> cells = {std::to_string(row)};
    for (const auto& column : columns) cells.push_back(row < column.size() ? column[row] : "");
    table.add(cells);
  }
  return fmt::format("{}\n{}\n", printable(result.name.id), table.text());
}

std::string format_checked(const CaseResult& result) {
  if (!result.ran || !result.verify || result.verify->mode == VerifyMode::off) return "";
  if (result.process) return result.evidence.size() > 1 ? "its output" : "its exit code";
  if (result.verify->checked == 0 && !result.measured.kernel_ms) return "";
  return fmt::format("{}{}", result.verify->checked,
                     result.verify->mode == VerifyMode::sample ? " sampled" : "");
}

// Of a compiler's messages, the first error.
std::string_view telling_line(std::string_view message) {
  const std::size_t error = message.find("error");
  return split(message.substr(error == std::string::npos ? 0 : error), '\n').front();
}

std::vector<std::string> summary_row(const Manifest& manifest, const CaseResult& result) {
  const Measurements& measured = result.measured;
  std::string note = shortened(split(result.why_not_run, '\n').front(), 200);
  if (result.skipped) note = shortened(telling_line(result.message()), 100);
  if (const auto speedup = result.speedup(); speedup && result.baseline) {
    note = fmt::format("{:.2f}x the speed of {}", *speedup, shortened(result.baseline->name, 60));
  }
  if (result.process && result.why_not_run.empty()) {
    note = shortened(format_metrics(result), 200);
    if (note.empty() && !result.failure && result.evidence.size() < 2)
      note = "no values were compared";
  }
  if (measured.telemetry && measured.telemetry->throttled) note = "throttled";
  return {result.name.id,
          place_of(manifest, result),
          result.failure ? fmt::format("FAILED {}", result.reason())
                         : std::string(name_of(result.status())),
          format_checked(result),
          format_margin(result),
          measured.kernel_ms ? format_seconds(measured.kernel_ms->median / 1e3) : "",
          format_rate(result),
          note};
}

// Each text once, since a sweep repeats them.
class Warnings {
 public:
  // Of a huge run, only the first are read.
  [[nodiscard]] bool has_room() const { return results_ < 1000; }

  void add(const CaseResult& result) {
    results_ += result.warnings.empty() ? 0 : 1;
    for (const std::string& text : result.warnings) {
      const auto known = std::ranges::find(groups_, text, &Group::text);
      known == groups_.end() ? groups_.push_back({text, result.name.id}) : void(++known->others);
    }
  }

  [[nodiscard]] std::string text() const {
    std::string lines;
    for (const Group& group : std::span(groups_).first(std::min(groups_.size(), most_failures))) {
      const std::string text = printable_lines(group.text);
      lines += fmt::format("warning: {}{}: {}\n", printable(group.first_case),
                           group.others > 0 ? fmt::format(" and {} more", group.others) : "",
                           fmt::join(split(text, '\n'), "\n         "));
    }
    if (groups_.size() > most_failures || !has_room()) lines += "... and more, in results.jsonl\n";
    return lines.empty() ? "" : "\n" + lines;
  }

 private:
  struct Group {
    std::string text;
    std::string first_case;
    std::size_t others = 0;
  };

  std::vector<Group> groups_;
  std::size_t results_ = 0;
};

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
  if (record.verdict() == RunVerdict::unverified) text += "\nunverified: no case was checked";
  for (const Json& note : summary["notes"]) text += "\nnote: " + text_at(note, "");
  text += fmt::format("\nrun: {} ({})\n", folder, state);
  if (counts.has_work_left() && state != "running" && !record.folder().manifest.is_submitted()) {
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

std::string format_counts(const Counts& counts) {
  std::string text = fmt::format("{} passed, {} failed", counts.passed, counts.failed);
  if (counts.unverified > 0) text += fmt::format(", {} unverified", counts.unverified);
  if (counts.skipped > 0) text += fmt::format(", {} skipped", counts.skipped);
  if (counts.not_run > 0) text += fmt::format(", {} not run", counts.not_run);
  return text;
}

std::string format_node_news(const RunRecord& record) {
  const std::string nodes =
      format_bad_nodes(record.health(), record.folder().manifest.is_submitted());
  return nodes.empty() ? "" : nodes + "\n";
}

std::string format_brief(const RunRecord& record) {
  constexpr std::size_t most_groups = 3;
  // For each reason, its first failure and how many have it.
  std::map<std::string, std::pair<CaseResult, std::size_t>> groups;
  record.for_each_result(
      [&](const ResultLine& line) {
        if (line.status != Status::failed) return;
        const CaseResult result = line.decode();
        auto& [first, count] = groups[std::string(result.reason())];
        if (++count == 1) first = result;
      },
      0);
  std::string text;
  std::size_t listed = 0;
  for (const auto& [reason, group] : groups) {
    if (++listed > most_groups) break;
    const auto& [first, count] = group;
    text += printable_lines(fmt::format("{} with {}, first {} on {}\n  again: {}\n",
                                        counted(count, "case"), reason, printable(first.name.id),
                                        first.node.empty() ? first.host : first.node,
                                        repeat_command(record.folder(), first.name.id, first.key)));
  }
  return text + format_closing(record, record.summary());
}

std::string format_cases(const RunRecord& record) {
  const Manifest& manifest = record.folder().manifest;
  const Counts counts = record.counts();
  const bool lists_all = counts.total() <= most_rows;
  std::string printed;
  std::string failures;
  Table table({"case", "where", "status", ">checked", "margin", ">kernel", ">rate", "note"});
  // A long run lists its failures, then its cases without a verdict, then passes, as room allows.
  const std::size_t failed_rows = std::min(counts.failed, most_rows);
  const std::size_t pending_rows = std::min(counts.not_run, lists_all ? most_rows : 10);
  std::size_t rows = 0;
  Counts seen;
  Warnings warnings;
  // Ranking reads every result again, which most runs can be spared.
  bool may_rank = counts.searches > 0;
  const auto add = [&](const ResultLine& result) {
    seen.add(result.status);
    may_rank |= result.may_have_timing();
    bool listed = lists_all || seen.passed + seen.unverified <= 20;
    if (result.status == Status::skipped) listed = lists_all || seen.skipped <= 5;
    if (result.status == Status::failed) listed = seen.failed <= failed_rows;
    if (result.status == Status::not_run) listed = seen.not_run <= pending_rows;
    const bool warns = warnings.has_room() && result.may_have_warnings();
    if (!listed && !warns && !result.may_have_printed_elements()) return;
    const CaseResult fields = result.decode();
    warnings.add(fields);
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
  const std::string rankings = may_rank ? format_rankings(record) : "";
  return printed + table.text() + rest + warnings.text() + failures + rankings + "\n" +
         format_closing(record, record.summary());
}

}  // namespace gridrun
