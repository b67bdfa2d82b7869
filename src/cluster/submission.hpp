// Hands a frozen run's shards to Slurm, and takes them back.
#pragma once

#include "cluster/submitted_run.hpp"

namespace gridrun {

struct Receipt {
  std::set<std::string> jobs;
  std::vector<unsigned> shards;  // that those run
  std::string merge_job;
  std::vector<std::string> refusals;  // in Slurm's words
  bool is_uncertain = false;          // Slurm did not answer, and may have queued a job anyway
  std::vector<std::string> warnings;
};

// Queues the order's shards and the merge job, and journals each answer. One node's refusal does
// not keep the others from being asked.
Receipt submit_order(SubmittedRun& run, SubmitRequest order, const ClusterLimits& limits);

// The shards with cases left, or files that no longer match, and that nothing is running.
SubmitRequest order_for_missing(SubmittedRun& run, bool rerun_failed);

// Cancels all the run's jobs, waits for them to leave the queue, and returns their ids. Throws
// MachineFailure.
std::set<std::string> cancel_run(SubmittedRun& run);

}  // namespace gridrun
