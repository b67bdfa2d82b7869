// Decides, from a worker's shared state, that it is stuck.
#pragma once

#include <optional>
#include <string>

#include "base/stopwatch.hpp"
#include "execute/worker_state.hpp"

namespace gridrun {

struct Overrun {
  bool is_cases_fault = false;  // or else the machine's
  std::string message;
};

// One for each worker. Look often: time in which this process was suspended does not count.
class Watchdog {
 public:
  std::optional<Overrun> look(const WorkerState& worker);
  // How long its GPU has been starting; 0 if it is not.
  [[nodiscard]] double seconds_starting(const WorkerState& worker) const;

 private:
  double step_timeout_ = step_timeout_seconds();
  AwakeStopwatch clock_;
  std::uint64_t activity_number_ = 0;
  double activity_start_ = 0;
  std::uint64_t calls_ended_ = 0;
  double last_progress_ = 0;
  double now_ = 0;
};

// "the kernel"
std::string_view subject_of(Activity activity);

}  // namespace gridrun
