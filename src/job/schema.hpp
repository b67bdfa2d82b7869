// The JSON Schema of a job file, for editors, from the table of keys.
#pragma once

#include "base/json.hpp"

namespace gridrun {

Json job_file_schema();

}  // namespace gridrun
