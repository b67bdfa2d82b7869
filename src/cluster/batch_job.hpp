// The sbatch calls and scripts that a submitted run is made of.
#pragma once

#include "cluster/slurm.hpp"
#include "cluster/submissions.hpp"

namespace gridrun {

// One call of sbatch.
struct BatchJob {
  std::vector<unsigned> shards;         // none for a merge or deadline job
  std::optional<unsigned> first_shard;  // of an array: the shard of task 0
  SbatchOptions options;
  Path script_file;
  std::string script;

  [[nodiscard]] std::vector<std::string> command() const;
  // Also makes the folder for its logs, without which Slurm fails the job and leaves no log.
  void write_script() const;
};

// What to submit.
struct SubmitRequest {
  std::vector<unsigned> shards;  // rising
  SbatchOptions options;         // the user's
  unsigned rerun_round = 0;      // if not 0, failures of earlier rounds run again
  std::string id = random_token();
};

// One array, or several if the cluster's are too small. In a fleet run, a job for each node.
std::vector<BatchJob> shard_jobs(const RunFolder& run, const SubmitRequest& order,
                                 const ClusterLimits& limits);
// Merges the journals once the jobs `after` have ended, also if they were killed or never started.
BatchJob merge_job(const RunFolder& run, const SubmitRequest& order,
                   const std::set<std::string>& after);
// Starts at the deadline, and cancels the order's tasks that have not.
BatchJob deadline_job(const RunFolder& run, const SubmitRequest& order);

// One of a run's jobs in the queue.
struct RunJob {
  QueueEntry entry;
  std::optional<unsigned> shard;  // nothing for a merge or deadline job
  bool is_deadline_job = false;
};
// A job is known by its script's name. So it is found even if sbatch timed out before it gave the
// id, whatever the user named it, and a reused id is never taken for it.
std::vector<RunJob> jobs_of_run(const Manifest& manifest, const std::vector<QueueEntry>& queue);

}  // namespace gridrun
