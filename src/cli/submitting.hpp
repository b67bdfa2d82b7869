// What the commands share for runs on a cluster.
#pragma once

#include "cli/running.hpp"
#include "cluster/submission.hpp"

namespace gridrun {

constexpr Option wait_option{"wait", "", "wait for the run to end, and exit with its verdict"};
constexpr Option nodes_option{
    "nodes", "LIST",
    "run every case on every GPU of each node, such as gpu[01-16], or a partition's"};
constexpr Option deadline_option{
    "deadline", "TIME", "give up on shards or nodes that have not started after 90s, 30m, 2h"};

// A run that is validated and frozen, and what to submit for it.
struct PreparedSubmission {
  SubmittedRun run;
  SubmitRequest order;
  ClusterLimits limits;
};
// The command line's placement and sbatch options win over those of `manifest` and `options`.
PreparedSubmission prepare_submission(const Invocation& invocation, Plan& plan, Manifest manifest,
                                      const SbatchOptions& options);
// Returns once the run has ended and is merged, or on a signal. Throws MachineFailure.
void submit_and_wait(PreparedSubmission& prepared);

// Prints the shards, then the run's progress or summary. Returns `exit_code`.
int print_submitted_run(const Invocation& invocation, const SubmittedRun& run, int exit_code,
                        Json extra = Json::object());
int exit_code_of(const SubmittedRun& run);

// `status`, with or without --wait. Once the run has ended, it brings the merged files up to date.
int follow_run(const Invocation& invocation, SubmittedRun& run, const Json& extra = Json::object());

// Submits, says what came of it, and follows the run under --wait.
int submit_with_progress(const Invocation& invocation, SubmittedRun& run,
                         const SubmitRequest& order, const ClusterLimits& limits);

}  // namespace gridrun
