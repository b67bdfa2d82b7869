// best.yaml: a job file of the winners of a run's searches.
#pragma once

#include "record/run_record.hpp"

namespace gridrun {

// It names the run's own copies of the files, as jobs.yaml does. Without a winner there is none.
void write_best_jobs(const RunRecord& record);

}  // namespace gridrun
