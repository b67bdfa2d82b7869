// Measures elapsed time.
#pragma once

#include <algorithm>
#include <chrono>

namespace gridrun {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  // The seconds so far; then it starts again.
  double lap() {
    const double elapsed = seconds();
    *this = {};
    return elapsed;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Leaves out the time for which the process was suspended, as Slurm does to a preempted job. It
// must be read several times a second, since it takes a long silence for that.
class AwakeStopwatch {
 public:
  double seconds() { return total_ += std::min(since_reading_.lap(), 0.25); }

 private:
  Stopwatch since_reading_;
  double total_ = 0;
};

}  // namespace gridrun
