// What lets a supervisor see that its worker is stuck, and on what.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace gridrun {

enum class Activity : std::uint8_t { host_work, kernel, reference, sanitizer };

// What a worker is doing, in memory that its supervisor shares. It costs no system call to update,
// and it can still be read after the worker has died.
struct WorkerState {
  using Clock = std::chrono::steady_clock;

  std::atomic<std::int64_t> case_index = -1;
  std::atomic<Activity> activity = Activity::host_work;
  std::atomic<double> allowed_seconds = 0;
  std::atomic<Clock::time_point> deadline = Clock::time_point::max();

  [[nodiscard]] bool is_overdue() const {
    const Clock::time_point now = Clock::now();  // first, or a deadline just met would look missed
    return now > deadline.load();
  }
};

// While it lasts, the supervisor kills the worker once `seconds` have passed.
class ScopedDeadline {
 public:
  ScopedDeadline(WorkerState& state, Activity activity, double seconds) : state_(state) {
    state.activity = activity;
    state.allowed_seconds = seconds;
    state.deadline =
        WorkerState::Clock::now() + std::chrono::duration_cast<WorkerState::Clock::duration>(
                                        std::chrono::duration<double>(seconds));
  }
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() {
    state_.deadline = WorkerState::Clock::time_point::max();
    state_.activity = Activity::host_work;
  }

 private:
  WorkerState& state_;
};

}  // namespace gridrun
