#pragma once

// Fills in the fields of a line of results.jsonl.

#include "base/json.hpp"
#include "run/timing.hpp"
#include "run/verdict.hpp"

namespace gridrun {

Json to_json(const DeviceInfo& device);

// What is known before anything runs.
void describe_case(const Case& spec, Json& result);
void describe_launch(const LaunchShape& shape, Json& result);
void describe_resources(const KernelResources& resources, Json& result);
// `side` is "inputs" or "outputs". Paths are given from `run_folder`.
void describe_array(const Buffer& buffer, const ArrayRecord& record, const char* side,
                    const Path& run_folder, Json& result);
void describe_verdict(const Case& spec, VerifyMode mode, const Verdict& verdict, Json& result);
void describe_speed(const Rig& rig, const TimingSummary& timing, const StageClock& clock,
                    Json& result);
void describe_stages(const StageClock& clock, double total_seconds, Json& result);
void describe_failure(const Failure& failure, Json& result);

}  // namespace gridrun
