// Calls NVML, which is loaded by name since a machine may lack it. gridrun only ever reads.
// Some toolkits lack nvml.h, so the few constants of its stable interface are repeated here.
#pragma once

#include <optional>

namespace gridrun::nvml {

using Gpu = void*;

enum class Status : int {  // NOLINT(performance-enum-size): as NVML returns it
  success = 0,
  insufficient_size = 7,
  driver_not_loaded = 9,
  library_not_found = 12,
  function_not_found = 13,
  corrupted_inforom = 14,
  gpu_is_lost = 15,
  reset_required = 16,
  version_mismatch = 18,
};

constexpr int corrected_errors = 0;
constexpr int uncorrected_errors = 1;
constexpr int volatile_counter = 0;
constexpr int aggregate_counter = 1;

// Starts it on the first call.
Status start();
// Null if it is not there.
void* find_function(const char* name);

template <class... Arguments>
Status call(const char* name, Arguments... arguments) {
  void* const function = find_function(name);
  return function ? reinterpret_cast<Status (*)(Arguments...)>(function)(arguments...)
                  : Status::function_not_found;
}

// For a function whose last parameter takes the answer.
template <class Value, class... Arguments>
std::optional<Value> query(const char* name, Arguments... arguments) {
  Value value{};
  return call(name, arguments..., &value) == Status::success ? std::optional(value) : std::nullopt;
}

}  // namespace gridrun::nvml
