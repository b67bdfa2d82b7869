// A run as the terminal shows it.
#pragma once

#include "record/run_record.hpp"
#include "report/result_text.hpp"

namespace gridrun {

// What ends a run on a terminal: printed elements, a table of cases, the failures and the counts.
std::string format_summary(const RunRecord& record);

// "10 passed, 1 failed"
std::string format_counts(const Counts& counts);

// The text at a JSON pointer, such as "/devices/0/name"; a number as its digits; else nothing.
std::string text_at(const Json& json, const char* pointer);

}  // namespace gridrun
