// Where a result belongs: its key, its host and the folder for its files.
#pragma once

#include "case/result.hpp"
#include "job/plan.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// For a case that this host is about to run.
CaseResult blank_result(const RunFolder& run, const Plan& plan, const ResultKey& key,
                        unsigned round);

Path case_folder(const RunFolder& run, const Plan& plan, const ResultKey& key);

}  // namespace gridrun
