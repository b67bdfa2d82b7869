#include "run/trial.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace gridrun {

Stage input_stage(const Case& spec, std::size_t buffer) {
  return spec.files[buffer].loaded ? Stage::load : Stage::generate;
}

bool spreads_over_buffers(const Case& spec) {
  const std::uint64_t largest = std::ranges::max_element(spec.buffers, {}, &Buffer::bytes)->bytes();
  return largest >= (64 << 10) && largest <= Channel::staging_bytes;
}

Trial prepare_inputs(const Case& spec, const Probe* probe, StageClock& clock) {
  const std::size_t count = spec.buffers.size();
  Trial trial{spec.buffers, std::vector<SharedArray>(count), Expectations(count), probe};
  if (!holds_inputs(spec)) return trial;
  const auto hold = [&](std::size_t i, unsigned /*thread*/) {
    Buffer& buffer = trial.buffers[i];
    if (!buffer.is_input()) return;
    if (probe && i < probe->sources.size()) buffer.source = probe->sources[i];
    trial.held[i] = clock.during(probe ? Stage::verify : input_stage(spec, i), [&] {
      return materialise(*buffer.source, buffer.dtype, buffer.shape);
    });
    buffer.source = trial.held[i];
  };
  if (spreads_over_buffers(spec)) {
    parallel_for(count, hold);
  } else {
    for (std::size_t i = 0; i < count; ++i) hold(i, 0);
  }
  return trial;
}

Expectations prepare_expectations(const Case& spec, const Trial& trial, VerifyMode mode,
                                  StageClock& clock, Heartbeat& heartbeat) {
  if (mode == VerifyMode::off) return Expectations(trial.buffers.size());
  const CheckRequest request{trial.buffers, trial.held,
                             mode == VerifyMode::sample ? std::optional(spec.seed) : std::nullopt,
                             spec.tolerance};
  // A user's host function may hang, but it is far slower than the kernel that a timeout is for.
  std::optional<Watched> watched;
  if (spec.operation->calls_user_code()) {
    watched.emplace(heartbeat, Activity::reference, std::max(spec.timeout_seconds, 600.0));
  }
  return clock.during(Stage::verify, [&] {
    return trial.probe ? trial.probe->expectations(request) : spec.operation->expectations(request);
  });
}

}  // namespace gridrun
