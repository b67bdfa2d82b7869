// The rankings of a run's timed sweeps and searches, as the terminal shows them.
#pragma once

#include "record/run_record.hpp"

namespace gridrun {

// Empty if the run has none.
std::string format_rankings(const RunRecord& record);

}  // namespace gridrun
