#include <fmt/format.h>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "cli/submitting.hpp"
#include "cluster/task.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

unsigned chosen_shard(const std::string& text, const Manifest& manifest) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::optional<unsigned> shard = whole_number(parts.front());
  const std::optional<unsigned> shards = whole_number(parts.back());
  if (parts.size() != 2 || !shard || !shards || *shard >= *shards) {
    throw BadInput(fmt::format("--shard needs I/N with I from 0 to N-1, such as 0/4, not '{}'",
                               shortened(text, 60)));
  }
  if (*shards != manifest.shards) {
    throw BadInput(fmt::format("--shard {}: the run was frozen with {}", text,
                               counted(manifest.shards, "shard")));
  }
  return *shard;
}

AttemptOptions attempt_options(const Invocation& invocation, unsigned shard) {
  const std::optional<unsigned> round = whole_number(invocation.value("round").value_or("0"));
  if (!round) throw BadInput("--round needs a whole number");
  return {.shard = shard,
          .rerun_failed = *round > 0,
          .rerun_round = *round,
          .command = invocation.command_line};
}

struct ShardOutcome {
  Counts counts;
  int exit_code = exit_ok;
};

ShardOutcome attempt_shard(const RunFolder& folder, AttemptOptions options, TaskEnd& end) {
  folder.check_frozen_files();
  const std::shared_ptr<Plan> plan = load_plan(folder);
  RunRecord record(folder, plan);
  if (folder.manifest.is_submitted()) record.set_scheduler_state("running", "");
  const std::uint64_t progress_before = progress_mark(record, end.shard);
  const AttemptOutcome outcome = run_attempt_with_progress(record, *plan, std::move(options));
  end.signal = outcome.signal;
  end.made_progress = progress_mark(record, end.shard) > progress_before;

  const Counts counts = record.counts_by_shard()[end.shard];
  const bool stopped_at_failure = folder.manifest.fail_fast && counts.failed > 0;
  if (outcome.signal != 0) return {counts, 128 + outcome.signal};
  if (!outcome.error.empty() || (counts.has_work_left() && !stopped_at_failure)) {
    return {counts, exit_machine_failed};
  }
  return {counts, counts.failed > 0 ? exit_case_failed : exit_ok};
}

void conclude_and_log(const RunFolder& folder, const TaskEnd& end) {
  if (!folder.manifest.is_submitted()) return;
  if (const std::string note = conclude_task(folder, end); !note.empty()) print_problem(note);
}

int work_on_shard(const Invocation& invocation, const RunFolder& folder, unsigned shard) {
  AttemptOptions options = attempt_options(invocation, shard);
  TaskEnd end{shard, invocation.value("submission").value_or("")};
  ShardOutcome outcome;
  try {
    outcome = attempt_shard(folder, std::move(options), end);
  } catch (const std::exception& problem) {
    // Nobody reads a task's log unless the record says that something went wrong.
    Journal(folder, shard, {{"command", invocation.command_line}}).end("error", problem.what());
    conclude_and_log(folder, end);
    throw;
  }
  conclude_and_log(folder, end);
  const auto& [counts, exit_code] = outcome;
  if (invocation.wants_json()) {
    print_json({{"folder", folder.path.native()},
                {"shard", shard},
                {"counts", counts.json()},
                {"exit_code", exit_code}});
  } else {
    print(fmt::format("shard {}/{}: {}\n", shard, folder.manifest.shards, format_counts(counts)));
  }
  return exit_code;
}

int work_on_run(const Invocation& invocation) {
  const std::optional<std::string> shard = invocation.value("shard");
  if (shard.has_value() == invocation.has("merge")) {
    throw BadInput("work needs either --shard I/N or --merge");
  }
  // The warning of a short time limit may come while kernels still compile.
  catch_stop_signals();
  const RunFolder folder = open_run_folder(invocation.operands[0]);
  if (shard) return work_on_shard(invocation, folder, chosen_shard(*shard, folder.manifest));
  if (!folder.manifest.is_submitted()) {
    throw BadInput("--merge is for runs made by 'gridrun submit'");
  }
  SubmittedRun run(folder);
  merge_after_jobs(run, invocation.value("submission").value_or(""));
  return print_submitted_run(invocation, run, exit_code_of(run));
}

}  // namespace

Subcommand work_command() {
  return {"work",
          "RUN",
          "run one shard of a frozen run, as a scheduler's task",
          {{"shard", "I/N", "which shard, counted from 0, of how many"},
           {"merge", "", "run nothing, and merge the journals into results.jsonl"},
           {"round", "N", "also rerun failures from rounds before N (set by resume --failed)"},
           {"submission", "ID", "the submission that this Slurm job belongs to (set by submit)"}},
          work_on_run};
}

}  // namespace gridrun
