#pragma once

#include "record/run_record.hpp"

namespace gridrun {

// What ends a run on a terminal: printed elements, a table of cases, the failures and the counts.
std::string format_summary(const RunRecord& record);

// "FAILED name  reason: message", then the command that repeats it.
std::string format_failure(const RunFolder& run, const Json& result);

// "10 passed, 1 failed"
std::string format_counts(const Counts& counts);

// "node7 gpu:2", with only the parts that tell a run's results for one case apart.
std::string place_of(const Manifest& manifest, const Json& result);

// "2890 GB/s", "51.7 TFLOP/s", or nothing.
std::string format_rate(const Json& result);

// The text at a JSON pointer, such as "/device/name"; a number as its digits; else nothing.
std::string text_at(const Json& json, const char* pointer);

}  // namespace gridrun
