#include <fmt/format.h>

#include "base/text.hpp"
#include "report/comparison.hpp"
#include "report/speed.hpp"
#include "report/summary.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// Past these, the text points to --json.
constexpr std::size_t most_of_one_change = 25;
constexpr std::size_t most_ties = 8;

std::string format_findings(const std::vector<Finding>& findings) {
  Table table({"change", "case", "where", "detail"});
  std::string commands;
  std::map<Change, std::size_t> seen;
  std::size_t left_out = 0;
  for (const auto& [change, subject, detail, grade] : findings) {
    if (++seen[change] > most_of_one_change) {
      ++left_out;
      continue;
    }
    table.add({label_of(change), subject->id, subject->place,
               shortened(split(detail, '\n').front(), 200)});
    if (change <= Change::still_failing) commands += "again: " + printable(subject->repeat) + "\n";
  }
  if (findings.empty()) return "";
  return table.text() +
         (left_out > 0 ? fmt::format("... and {} more, which --json lists\n", left_out) : "") +
         (commands.empty() ? "" : "\n" + commands) + "\n";
}

std::string format_fastest_launches(const Json& sweeps) {
  Table table({"launch shape", "case", "launch", ">kernel", "device"});
  std::size_t listed = 0;
  for (const Json& sweep : sweeps) {
    if (++listed > most_of_one_change) break;
    const auto add_row = [&](std::string rank, const Json& entry, std::string device) {
      table.add({std::move(rank), entry["case"], entry["launch"],
                 fmt::format("{:.4g} ms", entry["median_ms"].get<double>()), std::move(device)});
    };
    add_row("fastest of " + text_at(sweep, "/tried"), sweep, sweep["device"]);
    const Json& ties = sweep["ties"];
    for (std::size_t i = 0; i < std::min(ties.size(), most_ties); ++i) {
      add_row("  ties", ties[i], "");
    }
    if (ties.size() > most_ties) table.add({fmt::format("  and {} more", ties.size() - most_ties)});
  }
  if (sweeps.empty()) return "";
  return table.text() + (listed > most_of_one_change ? "... and more, which --json lists\n" : "") +
         "\n";
}

std::map<Change, std::size_t> count_changes(const std::vector<Finding>& findings) {
  std::map<Change, std::size_t> counts;
  for (const Finding& finding : findings) ++counts[finding.change];
  return counts;
}

}  // namespace

std::string Comparison::tally() const {
  std::string text;
  for (const auto& [change, count] : count_changes(findings_)) {
    if (change == Change::new_failure) {
      text += counted(count, label_of(change)) + ", ";
    } else {
      text += fmt::format("{} {}{}, ", count, change == Change::slow_gpu ? "on a " : "",
                          label_of(change));
    }
  }
  return text + fmt::format("{} unchanged", unchanged_);
}

std::string Comparison::speed_coverage() const {
  if (!slower_limit_) return "";
  std::string text = fmt::format("speed judged at {:g}% for {}", *slower_limit_ * 100,
                                 counted(speeds_judged_, "result"));
  const char* separator = "; not for ";
  for (const auto& [obstacle, count] : speed_obstacles_) {
    text += fmt::format("{}{} {}", std::exchange(separator, ", "), count, obstacle);
  }
  return text;
}

std::string Comparison::text() const {
  std::string closing =
      fmt::format("baseline: {}\nrun: {} ({})\n", printable(baseline_folder_.native()),
                  printable(run_folder_.native()), printable(run_state_));
  closing += format_environment_changes(environment_);
  if (slower_limit_) closing += speed_coverage() + "\n";
  const char* const verdict =
      std::array{"passed", "SLOWER", "FAILED"}.at(static_cast<std::size_t>(grade()));
  return format_findings(findings_) + format_fastest_launches(find_fastest_launches(now_)) +
         closing + fmt::format("{}: {}\n", verdict, tally());
}

Json Comparison::json() const {
  Json counts = {{"unchanged", unchanged_}};
  for (const auto& [change, count] : count_changes(findings_)) {
    counts[std::string(name_of(change))] = count;
  }
  Json changes = Json::array();
  for (const auto& [change, subject, detail, grade] : findings_) {
    changes.push_back({{"change", name_of(change)},
                       {"case", subject->id},
                       {"where", subject->place},
                       {"uuid", subject->uuid.empty() ? Json() : Json(subject->uuid)},
                       {"verdict", name_of(grade)},
                       {"detail", detail}});
    if (change <= Change::still_failing) changes.back()["repeat"] = subject->repeat;
  }
  Json speed;
  if (slower_limit_) {
    speed = {{"limit", *slower_limit_}, {"judged", speeds_judged_}, {"not_judged", Json::object()}};
    for (const auto& [obstacle, count] : speed_obstacles_) {
      speed["not_judged"][std::string(obstacle)] = count;
    }
  }
  return {{"baseline", baseline_folder_.native()},
          {"run", run_folder_.native()},
          {"state", run_state_},
          {"verdict", name_of(grade())},
          {"counts", std::move(counts)},
          {"speed", std::move(speed)},
          {"environment", environment_},
          {"fastest_launches", find_fastest_launches(now_)},
          {"changes", std::move(changes)}};
}

}  // namespace gridrun
