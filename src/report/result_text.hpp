// The short texts about one result that several reports share.
#pragma once

#include <string>

#include "case/result.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// "node7 gpu:2", with only the parts that tell a run's results for one case apart.
std::string place_of(const Manifest& manifest, const CaseResult& result);
// "2890 GB/s", "51.7 TFLOP/s", or nothing.
std::string format_rate(const CaseResult& result);
// "bits", "0.21 of tolerance", or nothing: the rule, and how much of it the worst error took.
std::string format_margin(const CaseResult& result);
// "bus_gb_per_s 412.5, errors 0"
std::string format_metrics(const CaseResult& result);
// "grid [7, 3] x block [16, 16]", or "auto".
std::string launch_text(const CaseResult& result);
// The command that repeats one case of the run in `folder`.
std::string repeat_command(const RunFolder& run, std::string_view id, const ResultKey& key);
// "FAILED name  reason: message", then the command that repeats it.
std::string format_failure(const RunFolder& run, const CaseResult& result);

}  // namespace gridrun
