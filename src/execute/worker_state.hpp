// What a worker is doing, in memory that its supervisor shares. It costs no system call to update,
// and it can still be read after the worker has died.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/blocking_call.hpp"

namespace gridrun {

enum class Activity : std::uint8_t { host_work, kernel, reference, sanitizer };

struct WorkerState {
  std::atomic<std::int64_t> case_index = -1;
  std::atomic<int> gpus = 1;  // under `device: all`, once they are counted
  BlockingCalls blocking_calls;

  std::atomic<Activity> activity = Activity::host_work;
  std::atomic<std::uint64_t> activity_number = 0;  // grows whenever the activity changes
  std::atomic<double> allowed_seconds = 0;
  std::atomic<double> grace_seconds = 0;
  std::atomic<double> share_done = 0;  // of an emulated launch
};

// While it lasts, the supervisor kills the worker once `seconds` and the grace have passed.
class ScopedDeadline {
 public:
  ScopedDeadline(WorkerState& state, Activity activity, double seconds, double grace_seconds = 0)
      : state_(state) {
    state.allowed_seconds = seconds;
    state.grace_seconds = grace_seconds;
    ++state.activity_number;
    state.activity = activity;
  }
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() {
    state_.activity = Activity::host_work;
    ++state_.activity_number;
  }

 private:
  WorkerState& state_;
};

}  // namespace gridrun
