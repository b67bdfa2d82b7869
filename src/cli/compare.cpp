#include "cli/command.hpp"
#include "report/comparison.hpp"
#include "report/speed.hpp"
#include "run/frozen_plan.hpp"

namespace gridrun {
namespace {

int compare_runs(const Invocation& invocation) {
  std::optional<double> limit;
  if (const auto slower = invocation.value("slower")) limit = parse_slower_limit(*slower);
  const RunRecord baseline = open_record(open_run_folder(invocation.operands[0]));
  const RunRecord run = open_record(open_run_folder(invocation.operands[1]));
  const Comparison comparison(baseline, run, limit);

  const int exit_code = exit_code_of(comparison.verdict());
  if (invocation.wants_json()) {
    Json document = comparison.json();
    document["exit_code"] = exit_code;
    print_json_with_list(document, "changes", [&](const PrintItem& print_item) {
      for (const Difference& difference : comparison.differences()) {
        print_item(to_text(comparison.json_of(difference)));
      }
    });
  } else {
    print(comparison.text());
  }
  if (baseline.verdict() == RunVerdict::unverified) {
    print_problem(
        "the baseline verified nothing, so a result that agrees with it may be wrong too");
  }
  // Passing in silence would be taken for "still fast".
  if (comparison.judged_no_speed() && exit_code == exit_ok) {
    print_problem("--slower had nothing to go by: " + comparison.speed_coverage());
  }
  return exit_code;
}

}  // namespace

Subcommand compare_command() {
  return {"compare",
          "BASELINE RUN",
          "show what changed between two runs",
          {{"slower", "PERCENT", "exit 4 if a timed case is this much slower, such as 5%"}},
          compare_runs};
}

}  // namespace gridrun
