#include "base/blocking_call.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

BlockingCalls unwatched_calls;
BlockingCalls* blocking_calls = &unwatched_calls;

}  // namespace

std::string_view name_of(BlockingStep step) {
  constexpr auto names =
      words("starting", "allocating memory", "copying", "reading its state", "loading the code");
  return names.at(static_cast<std::size_t>(step) % names.size());
}

void count_blocking_calls_in(BlockingCalls& counts) { blocking_calls = &counts; }

BlockingCall::BlockingCall(BlockingStep step) {
  blocking_calls->latest = step;
  ++blocking_calls->started;
}

BlockingCall::~BlockingCall() { ++blocking_calls->ended; }

double step_timeout_seconds() {
  const char* const given = std::getenv("GRIDRUN_STEP_TIMEOUT");
  if (!given) return 60;
  char* end = nullptr;
  const double seconds = std::strtod(given, &end);
  if (*end == '\0' && seconds > 0) return seconds;
  throw BadInput(fmt::format("GRIDRUN_STEP_TIMEOUT must be a number of seconds above 0, not '{}'",
                             shortened(given, 60)));
}

}  // namespace gridrun
