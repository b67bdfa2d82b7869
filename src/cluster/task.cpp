#include "cluster/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/stop_signal.hpp"
#include "cluster/deadline.hpp"
#include "run/supervisor.hpp"

namespace gridrun {
namespace {

std::string from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

// An array's bare id would requeue every task.
std::string own_job_id() {
  const std::string task = from_environment("SLURM_ARRAY_TASK_ID");
  return task.empty() ? from_environment("SLURM_JOB_ID")
                      : from_environment("SLURM_ARRAY_JOB_ID") + "_" + task;
}

unsigned restarts_so_far() {
  return whole_number(from_environment("SLURM_RESTART_COUNT")).value_or(0);
}

enum class Interruption : std::uint8_t { cancelled, requeued_by_slurm, out_of_time };

// TERM is the same for all three, and requeueing a cancelled job would revive it.
Interruption cause_of(int signal, const std::string& job) {
  const std::string facts = call_slurm({"scontrol", "show", "job", job});
  if (whole_number(word_after(facts, " Restarts=")).value_or(0) > restarts_so_far()) {
    return Interruption::requeued_by_slurm;
  }
  const std::string_view preempted = word_after(facts, " PreemptTime=");
  const bool was_warned = signal == SIGUSR1 && word_after(facts, " JobState=") == "RUNNING";
  return was_warned || word_after(facts, " Reason=") == "TimeLimit" ||
                 (!preempted.empty() && preempted != "None")
             ? Interruption::out_of_time
             : Interruption::cancelled;
}

// Nothing if the task will run again.
std::optional<std::string> requeue_or_say_why(const SubmittedRun& run, const TaskEnd& end) {
  const std::string job = own_job_id();
  if (job.empty() || run.history().is_cancelled(end.submission)) return "cancelled";
  try {
    const Interruption cause = cause_of(end.signal, job);
    if (cause == Interruption::requeued_by_slurm) return std::nullopt;
    if (cause == Interruption::cancelled) return "cancelled";
    if (!end.made_progress) return "not requeued: it finished no case in the time that it had";
    if (restarts_so_far() >= most_restarts) {
      return fmt::format("not requeued: it has been restarted {} times", restarts_so_far());
    }
    // The requeue sends TERM, which must not end scontrol before it has its answer.
    ignore_stop_signals();
    call_slurm({"scontrol", "requeue", job});
    return std::nullopt;
  } catch (const MachineFailure& failure) {
    return fmt::format("not requeued: {}", failure.what());
  }
}

bool has_slurm_answered(SubmittedRun& run) {
  try {
    run.ask_slurm();
    return true;
  } catch (const MachineFailure&) {
    return false;
  }
}

// Merging at the end of each of a thousand shards would write the whole record a thousand times.
bool merge_job_will_follow(const SubmittedRun& run, const TaskEnd& end) {
  const std::vector<Submission>& all = run.history().submissions;
  return run.is_live() && std::ranges::count(all, end.submission, &Submission::id) > 0 &&
         std::ranges::none_of(all, [](const Submission& submission) {
           return submission.lacks_merge_job && submission.has_jobs;
         });
}

}  // namespace

std::uint64_t progress_mark(const RunRecord& record, unsigned shard) {
  std::uint64_t mark = 0;
  for (unsigned slot = 0; slot < record.slots(shard); ++slot) {
    for (const std::size_t index : indices_of_slot(record, shard, slot)) {
      const ResultHeading* const result = record.find({index, shard, slot});
      if (result && result->status != Status::not_run) mark += result->round + 1;
    }
  }
  return mark;
}

std::string conclude_task(const RunFolder& folder, const TaskEnd& end) {
  SubmittedRun run(folder);
  std::string why;
  if (!end.submission.empty() && end.signal != 0) {
    const std::optional<std::string> refusal = requeue_or_say_why(run, end);
    if (!refusal) return fmt::format("shard {} is requeued, and will go on from here", end.shard);
    why = *refusal;
  }
  if (!end.submission.empty() && (end.signal != 0 || run.history().awaits(end.shard))) {
    record_events(folder, std::array{task_over_event(end.submission, end.shard, why)});
    run.reload();
  }
  // Whoever cancelled this task may have cancelled the merge job, and tasks that never started.
  if (!why.empty() && run.is_live() && has_slurm_answered(run)) {
    run.disregard_ending_jobs(end.shard);
  }
  if (!merge_job_will_follow(run, end)) run.merge();
  return why;
}

void merge_after_jobs(SubmittedRun& run, const std::string& overdue_submission) {
  const bool has_deadline = ClusterRequest::of(run.record().folder().manifest).deadline_seconds > 0;
  if (run.is_live() || has_deadline) {
    if (has_slurm_answered(run)) {
      enforce_deadlines(run, overdue_submission);
    } else if (overdue_submission.empty()) {
      run.assume_empty_queue();
    }
  }
  run.disregard_ending_jobs();
  run.await_late_journals();
  if (overdue_submission.empty() || !run.is_live()) run.merge();
}

}  // namespace gridrun
