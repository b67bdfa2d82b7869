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

std::map<Change, std::size_t> count_changes(const std::vector<Difference>& differences) {
  std::map<Change, std::size_t> counts;
  for (const Difference& difference : differences) ++counts[difference.change];
  return counts;
}

}  // namespace

std::string Comparison::repeat_command_of(const ComparedResult& result) const {
  return repeat_command(run_folder_, result.id, result.key);
}

std::string Comparison::format_differences() const {
  Table table({"change", "case", "where", "detail"});
  std::string commands;
  std::map<Change, std::size_t> seen;
  std::size_t left_out = 0;
  for (const auto& [change, subject, detail, verdict] : differences_) {
    if (++seen[change] > most_of_one_change) {
      ++left_out;
      continue;
    }
    table.add({label_of(change), subject->id, std::string(subject->place),
               shortened(split(detail, '\n').front(), 200)});
    if (change <= Change::still_failing)
      commands += "again: " + printable(repeat_command_of(*subject)) + "\n";
  }
  if (differences_.empty()) return "";
  return table.text() +
         (left_out > 0 ? fmt::format("... and {} more, which --json lists\n", left_out) : "") +
         (commands.empty() ? "" : "\n" + commands) + "\n";
}

std::string Comparison::tally() const {
  std::string text;
  for (const auto& [change, count] : count_changes(differences_)) {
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
                  printable(run_folder_.path.native()), printable(run_state_));
  closing += format_environment_changes(environment_);
  if (slower_limit_) closing += speed_coverage() + "\n";
  std::string word(name_of(verdict()));
  if (verdict() > RunVerdict::unverified) std::ranges::transform(word, word.begin(), ::toupper);
  return format_differences() + format_fastest_launches(find_fastest_launches(now_.results())) +
         closing + fmt::format("{}: {}\n", word, tally());
}

Json Comparison::json() const {
  Json counts = {{"unchanged", unchanged_}};
  for (const auto& [change, count] : count_changes(differences_)) {
    counts[std::string(name_of(change))] = count;
  }
  Json speed;
  if (slower_limit_) {
    speed = {{"limit", *slower_limit_}, {"judged", speeds_judged_}, {"not_judged", Json::object()}};
    for (const auto& [obstacle, count] : speed_obstacles_) {
      speed["not_judged"][std::string(obstacle)] = count;
    }
  }
  return {{"baseline", baseline_folder_.native()},
          {"run", run_folder_.path.native()},
          {"state", run_state_},
          {"verdict", name_of(verdict())},
          {"counts", std::move(counts)},
          {"speed", std::move(speed)},
          {"environment", environment_},
          {"fastest_launches", find_fastest_launches(now_.results())}};
}

Json Comparison::json_of(const Difference& difference) const {
  const ComparedResult& subject = *difference.subject;
  Json json = {{"change", name_of(difference.change)},
               {"case", subject.id},
               {"where", subject.place},
               {"uuid", subject.uuid.empty() ? Json() : Json(subject.uuid)},
               {"verdict", name_of(difference.verdict)},
               {"detail", difference.detail}};
  if (difference.change <= Change::still_failing) json["repeat"] = repeat_command_of(subject);
  return json;
}

}  // namespace gridrun
