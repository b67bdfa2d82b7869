// A shard's side of a submitted run: what a task does once its attempt has ended.
#pragma once

#include "cluster/submitted_run.hpp"

namespace gridrun {

// Of one task, whoever requeued it.
constexpr unsigned most_restarts = 10;

// Grows with each verdict that the shard gets, a rerun's too.
std::uint64_t progress_mark(const RunRecord& record, unsigned shard);

struct TaskEnd {
  unsigned shard = 0;
  std::string submission;  // empty under another scheduler
  int signal = 0;          // that interrupted it
  bool made_progress = false;
};

// Requeues a task that its time limit or preemption interrupted. Otherwise it merges the journals,
// unless that is sure to be done later. Returns what the task's log should say, if anything.
std::string conclude_task(const RunFolder& folder, const TaskEnd& end);

// What the merge job does, and the deadline job, which names its submission.
void merge_after_jobs(SubmittedRun& run, const std::string& overdue_submission);

}  // namespace gridrun
