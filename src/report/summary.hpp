// A run as the terminal shows it.
#pragma once

#include "record/run_record.hpp"
#include "report/result_text.hpp"

namespace gridrun {

// What is wrong with its nodes, which comes before the rest; empty if nothing is.
std::string format_node_news(const RunRecord& record);
// A few lines however large the run is: its failures by reason, and the counts.
std::string format_brief(const RunRecord& record);
// Printed elements, a table of cases, the failures and the counts.
std::string format_cases(const RunRecord& record);

// "10 passed, 1 failed"
std::string format_counts(const Counts& counts);

// The text at a JSON pointer, such as "/devices/0/name"; a number as its digits; else nothing.
std::string text_at(const Json& json, const char* pointer);

}  // namespace gridrun
