#include "run/trial.hpp"

namespace gridrun {

Stage input_stage(const Case& spec, std::size_t buffer) {
  return spec.files[buffer].loaded ? Stage::load : Stage::generate;
}

Trial prepare_trial(const Case& spec, const Probe* probe, VerifyMode mode, StageClock& clock,
                    Heartbeat& heartbeat) {
  const std::size_t count = spec.buffers.size();
  Trial trial{spec.buffers, std::vector<SharedArray>(count), Expectations(count), probe != nullptr};
  for (std::size_t i = 0; i < count && holds_inputs(spec); ++i) {
    Buffer& buffer = trial.buffers[i];
    if (!buffer.is_input()) continue;
    if (probe && i < probe->sources.size()) buffer.source = probe->sources[i];
    trial.held[i] = clock.during(probe ? Stage::verify : input_stage(spec, i), [&] {
      return materialise(*buffer.source, buffer.dtype, buffer.shape);
    });
    buffer.source = trial.held[i];
  }
  if (mode == VerifyMode::off) return trial;

  const CheckRequest request{trial.buffers, trial.held,
                             mode == VerifyMode::sample ? std::optional(spec.seed) : std::nullopt,
                             spec.tolerance};
  // A user's host function may hang, but is far slower than its kernel: a short timeout is not for
  // it.
  std::optional<Watched> watched;
  if (spec.operation->calls_user_code())
    watched.emplace(heartbeat, Activity::reference, std::max(spec.timeout_seconds, 600.0));
  trial.expectations = clock.during(Stage::verify, [&] {
    return probe ? probe->expectations(request) : spec.operation->expectations(request);
  });
  return trial;
}

}  // namespace gridrun
