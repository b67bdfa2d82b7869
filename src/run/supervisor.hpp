// One attempt at a run: hands its cases to workers, and journals what they report.
#pragma once

#include "run/worker_queue.hpp"

namespace gridrun {

struct Progress {
  std::size_t done = 0;
  std::size_t total = 0;
  std::size_t failed = 0;
  std::string current;  // a case's id
};

struct AttemptOptions {
  unsigned shard = 0;
  bool rerun_failed = false;
  // If not 0, the round that those reruns get. A task that restarts then repeats none of them.
  unsigned rerun_round = 0;
  std::vector<std::string> command;  // for the record
  // What the caller has done already for a new run: validated its cases, and started its worker.
  bool preflight_done = false;
  std::string nvcc;
  std::vector<std::string> file_notes;
  std::unique_ptr<WorkerProcess> first_worker;
  bool watches_gpus = false;                         // which only the gridrun program can
  std::function<void(const Progress&)> on_progress;  // about ten times a second
  std::function<void(const CaseResult&)> on_failure;
  std::function<void(const std::string&)> on_delay;  // that the user would otherwise wonder about
};

struct AttemptOutcome {
  int signal = 0;     // that interrupted it
  std::string error;  // why the machine could not go on
  std::size_t cases_ended = 0;
};

// Runs the shard's cases that have no verdict, or whose files no longer match it, and journals
// each. It keeps `record` up to date. A local run ends by writing run.json and results.jsonl;
// a shard of a submitted run logs to a file of its own and leaves that to its caller.
AttemptOutcome run_attempt(RunRecord& record, Plan& plan, AttemptOptions options);

// A slot's plain cases, and the points that its searches have tried.
std::vector<std::size_t> indices_of_slot(const RunRecord& record, unsigned shard, unsigned slot);

// The cases that an attempt would run on one slot, in order, without the points that searches
// have yet to choose. This reads the files that were kept.
std::deque<Task> pending_tasks(const RunRecord& record, unsigned shard, unsigned slot,
                               bool rerun_failed, unsigned rerun_round = 0);

}  // namespace gridrun
