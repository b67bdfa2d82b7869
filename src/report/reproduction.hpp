// Whether a rerun gave what the original did.
#pragma once

#include "record/run_record.hpp"

namespace gridrun {

// How a rerun compares with the run that it repeats:
// {"cases": [{"case", "verdict", "detail"}], "files": [{"file", "problem"}], "environment": [...],
//  "reproduced": bool}. A verdict is identical, verified, different or missing.
Json check_reproduction(const RunRecord& original, const RunRecord& rerun);
std::string format_reproduction(const Json& reproduction);

}  // namespace gridrun
