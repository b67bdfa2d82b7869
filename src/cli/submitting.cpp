#include "cli/submitting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "cluster/deadline.hpp"
#include "report/summary.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// Past these, only shards that need a look are listed.
constexpr std::size_t most_healthy_shards = 40;
constexpr std::size_t most_early_failures = 10;

constexpr double longest_poll_seconds = 30;
// A controller's restart should not end a night's wait.
constexpr double outage_patience_seconds = 600;

std::string folder_word(const SubmittedRun& run) {
  return printable(shell_quoted(run.record().folder().path.native()));
}

std::map<unsigned, std::set<std::string>> failing_gpus(const RunRecord& record) {
  std::map<unsigned, std::set<std::string>> gpus;
  if (record.counts().failed == 0) return gpus;
  record.for_each_result([&](const ResultLine& result) {
    if (result.status != Status::failed) return;
    const std::string uuid = result.decode().uuid();
    if (!uuid.empty()) gpus[result.key.shard].insert(uuid);
  });
  return gpus;
}

std::string format_shard_table(const SubmittedRun& run) {
  const auto gpus = failing_gpus(run.record());
  Table table({">shard", "job", "node", "state", ">done", ">failed", "note"});
  std::size_t healthy = 0;
  for (const auto& status : run.shards()) {
    const Counts& counts = status.counts;
    if (counts.failed == 0 && (status.is_live() || !counts.has_work_left()) &&
        ++healthy > most_healthy_shards) {
      continue;
    }
    std::string note = shortened(split(status.note, '\n').front(), 200);
    if (const auto found = gpus.find(status.shard); found != gpus.end()) {
      note +=
          fmt::format("{}failed on {}", note.empty() ? "" : "; ", fmt::join(found->second, " "));
    }
    table.add({std::to_string(status.shard), status.job, status.node, status.state,
               fmt::format("{}/{}{}", counts.total() - counts.not_run, counts.total(),
                           counts.open_searches > 0 ? "+" : ""),
               counts.failed > 0 ? std::to_string(counts.failed) : "", note});
  }
  if (healthy <= most_healthy_shards) return table.text();
  return table.text() + fmt::format("... and {} more\n", healthy - most_healthy_shards);
}

// "shards: 2 finished, 1 queued; cases: 10 passed, 0 failed, 5 not run"
std::string format_shard_progress(const SubmittedRun& run) {
  std::map<std::string, std::size_t> states;
  for (const ShardStatus& status : run.shards()) ++states[status.state];
  std::vector<std::string> parts;
  parts.reserve(states.size());
  for (const auto& [state, count] : states) parts.push_back(fmt::format("{} {}", count, state));
  return fmt::format("shards: {}; cases: {}", fmt::join(parts, ", "),
                     format_counts(run.record().counts()));
}

std::string format_live_run(const SubmittedRun& run) {
  const RunRecord& record = run.record();
  std::string text;
  std::size_t failures = 0;
  record.for_each_result([&](const ResultLine& result) {
    if (result.status == Status::failed && ++failures <= most_early_failures) {
      text += format_failure(record.folder(), result.decode()) + "\n";
    }
  });
  return text + fmt::format("{}\nrun: {} ({})\n", format_shard_progress(run),
                            printable(record.folder().path.native()), record.state());
}

Json shard_states(const SubmittedRun& run) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json states = Json::array();
  for (const ShardStatus& status : run.shards()) {
    states.push_back({{"shard", status.shard},
                      {"state", status.state},
                      {"job", or_null(status.job)},
                      {"node", or_null(status.node)},
                      {"total", status.counts.total()},
                      {"done", status.counts.total() - status.counts.not_run},
                      {"failed", status.counts.failed},
                      {"note", or_null(status.note)}});
  }
  return states;
}

void pause_unless_stopped(double seconds) {
  for (const Stopwatch paused; paused.seconds() < seconds && stop_signal() == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void wait_for_end(SubmittedRun& run) {
  catch_stop_signals();
  std::string shown;
  Stopwatch since_answer;
  for (double pause = 0.5; run.is_live(); pause = std::min(pause * 1.3, longest_poll_seconds)) {
    if (const std::string progress = format_shard_progress(run); progress != shown) {
      print_problem(shown = progress);
    }
    pause_unless_stopped(pause);
    if (stop_signal() != 0) return;
    try {
      run.ask_slurm();
      enforce_deadlines(run);
      since_answer.lap();
    } catch (const MachineFailure& failure) {
      run.reload();
      if (run.is_live() && since_answer.seconds() > outage_patience_seconds) throw;
      print_problem(failure.what());
    }
  }
  run.await_late_journals();
}

void report_refusals(const SubmittedRun& run, const Receipt& receipt) {
  for (const std::string& refusal : receipt.refusals) print_problem(refusal);
  if (receipt.is_uncertain) print_problem("Slurm may have queued the job all the same");
  print_problem(
      fmt::format("the run is frozen; to submit what is not in the queue: gridrun resume {} [-- "
                  "SBATCH OPTIONS]",
                  folder_word(run)));
}

}  // namespace

void submit_and_wait(PreparedSubmission& prepared) {
  auto& [run, order, limits] = prepared;
  const Receipt receipt = submit_order(run, order, limits);
  if (receipt.shards.size() < order.shards.size()) {
    report_refusals(run, receipt);
    throw MachineFailure("Slurm did not take the whole run");
  }
  print_problem(
      fmt::format("submitted as job {}; run: {}", fmt::join(receipt.jobs, ", "), folder_word(run)));
  run.ask_slurm();
  enforce_deadlines(run);
  wait_for_end(run);
  if (!run.is_live()) run.merge_if_stale();
}

int exit_code_of(const SubmittedRun& run) {
  return run.is_live() ? exit_still_running : exit_code_of(run.record());
}

int print_submitted_run(const Invocation& invocation, const SubmittedRun& run, int exit_code,
                        Json extra) {
  if (invocation.wants_json()) {
    extra["shard_states"] = shard_states(run);
    return print_run(invocation, run.record(), exit_code, extra);
  }
  if (invocation.has("brief")) return print_run(invocation, run.record(), exit_code);
  if (run.is_live()) {
    print(format_shard_table(run) + "\n" + format_live_run(run));
    return exit_code;
  }
  print(format_node_news(run.record()) + format_shard_table(run) + "\n" +
        format_cases(run.record()));
  if (const std::string message = text_at(run.record().summary(), "/message"); !message.empty()) {
    print(printable_lines(message) + "\n");
  }
  if (run.record().counts().has_work_left()) {
    print(fmt::format("to finish it: gridrun resume {}\n", folder_word(run)));
  }
  return exit_code;
}

int follow_run(const Invocation& invocation, SubmittedRun& run, const Json& extra) {
  try {
    // A finished run may have left jobs that can never start, which waiting is meant to end.
    if (run.record().state() != "finished" || invocation.has("wait")) run.ask_slurm();
    enforce_deadlines(run);
    if (invocation.has("wait")) wait_for_end(run);
  } catch (const MachineFailure& failure) {
    print_problem(fmt::format("{}\nthis is what the journals alone show", failure.what()));
    if (run.is_live()) {
      return print_submitted_run(invocation, run, exit_machine_failed, {{"error", failure.what()}});
    }
  }
  if (run.is_live() && stop_signal() != 0) {
    print_problem("the jobs go on; to stop them: gridrun cancel " + folder_word(run));
    return print_submitted_run(invocation, run, 128 + stop_signal(), extra);
  }
  try {
    if (!run.is_live() && run.record().state() != "pending") run.merge_if_stale();
  } catch (const MachineFailure& failure) {
    print_problem(failure.what());  // anyone may look at a run that is not theirs to write
  }
  return print_submitted_run(invocation, run, exit_code_of(run), extra);
}

int submit_with_progress(const Invocation& invocation, SubmittedRun& run,
                         const SubmitRequest& order, const ClusterLimits& limits) {
  const Receipt receipt = submit_order(run, order, limits);
  for (const std::string& warning : receipt.warnings) print_problem(warning);
  const bool is_whole = receipt.shards.size() == order.shards.size();
  if (!is_whole) report_refusals(run, receipt);
  int exit_code = is_whole ? exit_ok : exit_machine_failed;
  if (stop_signal() != 0) exit_code = 128 + stop_signal();

  const std::string& folder = run.record().folder().path.native();
  Json document = {{"folder", folder},
                   {"jobs", receipt.jobs},
                   {"merge_job", receipt.merge_job.empty() ? Json() : Json(receipt.merge_job)},
                   {"submitted_shards", receipt.shards}};
  const std::string line =
      fmt::format("submitted {} as job {}", counted(receipt.shards.size(), "shard"),
                  fmt::join(receipt.jobs, ", "));
  if (invocation.has("wait") && !receipt.jobs.empty() && stop_signal() == 0) {
    print_problem(fmt::format("{}; run: {}", line, folder));
    return follow_run(invocation, run, document);
  }
  if (invocation.wants_json()) {
    if (!receipt.refusals.empty()) {
      document["error"] = fmt::format("{}", fmt::join(receipt.refusals, "\n"));
    }
    document["exit_code"] = exit_code;
    print_json(document);
  } else if (!receipt.jobs.empty()) {
    print(fmt::format("{}\nrun: {}\nto follow it: gridrun status --wait {}\n", line,
                      printable(folder), folder_word(run)));
  }
  return exit_code;
}

}  // namespace gridrun
