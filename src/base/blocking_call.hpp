// Marks the calls that a sick driver may never return from. A thread cannot be taken out of one,
// so they are only counted here, and another process watches the counts.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace gridrun {

enum class BlockingStep : std::uint8_t { starting, allocating, copying, telemetry, loading };
// "copying"
std::string_view name_of(BlockingStep step);

struct BlockingCalls {
  std::atomic<std::uint64_t> started = 0;
  std::atomic<std::uint64_t> ended = 0;
  std::atomic<BlockingStep> latest = BlockingStep::starting;
};

// From now on they are counted in `counts`, which must outlast them.
void count_blocking_calls_in(BlockingCalls& counts);

// Lasts as long as the call.
class BlockingCall {
 public:
  explicit BlockingCall(BlockingStep step);
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall();
};

// How long one may take: 60, or GRIDRUN_STEP_TIMEOUT. A job's `timeout` has no say in it.
double step_timeout_seconds();

}  // namespace gridrun
