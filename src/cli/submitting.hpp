// What the commands share for runs on a cluster.
#pragma once

#include "cli/running.hpp"
#include "cluster/submission.hpp"

namespace gridrun {

constexpr Option wait_option{"wait", "", "wait for the run to end, and exit with its verdict"};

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
