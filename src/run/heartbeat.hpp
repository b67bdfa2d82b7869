#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace gridrun {

enum class Activity : std::uint8_t { host_work, kernel, reference, sanitizer };

// What a worker is doing, in memory that its supervisor shares. It costs no system call to update,
// and it can still be read after the worker has died.
struct Heartbeat {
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
class Watched {
 public:
  Watched(Heartbeat& heartbeat, Activity activity, double seconds) : heartbeat_(heartbeat) {
    heartbeat.activity = activity;
    heartbeat.allowed_seconds = seconds;
    heartbeat.deadline =
        Heartbeat::Clock::now() + std::chrono::duration_cast<Heartbeat::Clock::duration>(
                                      std::chrono::duration<double>(seconds));
  }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() {
    heartbeat_.deadline = Heartbeat::Clock::time_point::max();
    heartbeat_.activity = Activity::host_work;
  }

 private:
  Heartbeat& heartbeat_;
};

}  // namespace gridrun
