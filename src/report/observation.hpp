#pragma once

#include <optional>

#include "record/run_record.hpp"
#include "report/changes.hpp"

namespace gridrun {

// Milliseconds. Half of the samples lie between `low` and `high`.
struct KernelTime {
  double median = 0;
  double low = 0;
  double high = 0;
  std::uint64_t samples = 0;
  std::string cache;
  bool throttled = false;
};

// What comparing needs of a result, in far less memory than its JSON.
struct Observation {
  std::size_t row = 0;  // its line of results.jsonl, from 0
  std::string id;
  std::string job;
  std::string place;  // see place_of()
  std::string model;
  std::string uuid;
  Status status = Status::not_run;
  std::string reason;
  std::string message;
  std::string repeat;  // the command, for a failure
  bool exact = false;
  Digests inputs;
  Digests outputs;
  std::string layout;  // the dtypes and shapes of its arrays
  std::string launch;
  KernelTime time;

  [[nodiscard]] bool has_verdict() const { return status != Status::not_run; }
};

// In plan order.
std::vector<Observation> observe(const RunRecord& record);

// The number at a JSON pointer, if there is one.
std::optional<double> number_at(const Json& json, const char* pointer);

// "grid [7, 3] x block [16, 16]", or "auto".
std::string launch_text(const Json& result);

}  // namespace gridrun
