// --deadline: gives up on tasks that Slurm has not started in time.
#pragma once

#include "cluster/submitted_run.hpp"

namespace gridrun {

// Seconds, from "90", "90s", "30m" or "2h", or Slurm's "now+30minutes". Throws BadInput.
unsigned parse_deadline(std::string_view text);

// Acts on the queue as `run` last saw it. Cancels the tasks that had not started by their
// submission's deadline and, once the run has ended, the jobs that wait for one. The deadline of
// `overdue_submission` has passed, whatever this host's clock says.
void enforce_deadlines(SubmittedRun& run, const std::string& overdue_submission = "");

}  // namespace gridrun
