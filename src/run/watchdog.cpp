#include "run/watchdog.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gridrun {

std::string_view subject_of(Activity activity) {
  constexpr auto subjects =
      words("the case", "the kernel", "the host reference", "compute-sanitizer");
  return subjects.at(static_cast<std::size_t>(activity) % subjects.size());
}

std::optional<Overrun> Watchdog::look(const WorkerState& worker) {
  now_ = clock_.seconds();
  // These come before the number, so that they cannot be those of a later activity than it.
  const Activity activity = worker.activity;
  const double allowed = worker.allowed_seconds;
  const double grace = worker.grace_seconds;
  if (const std::uint64_t number = worker.activity_number;
      std::exchange(activity_number_, number) != number) {
    activity_start_ = now_;
  }
  if (activity != Activity::host_work && now_ - activity_start_ > allowed + grace) {
    return Overrun{true, fmt::format("{} ran past its timeout of {}, and was stopped",
                                     subject_of(activity), format_seconds(allowed))};
  }
  const BlockingCalls& calls = worker.blocking_calls;
  const std::uint64_t ended = calls.ended;
  // A call that waits for a running kernel is under that kernel's deadline.
  if (std::exchange(calls_ended_, ended) != ended || calls.started == ended ||
      activity == Activity::kernel) {
    last_progress_ = now_;
  }
  if (now_ - last_progress_ <= step_timeout_) return std::nullopt;
  const BlockingStep step = calls.latest;
  return Overrun{
      step == BlockingStep::loading,
      fmt::format("it did not answer for {:g} s while {}; GRIDRUN_STEP_TIMEOUT allows it "
                  "longer",
                  step_timeout_, name_of(step))};
}

double Watchdog::seconds_starting(const WorkerState& worker) const {
  return worker.blocking_calls.latest == BlockingStep::starting ? now_ - last_progress_ : 0;
}

}  // namespace gridrun
