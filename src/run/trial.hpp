#pragma once

#include "job/case.hpp"
#include "run/heartbeat.hpp"
#include "run/stage_clock.hpp"

namespace gridrun {

// One set of inputs for a case's kernel, and what it should make of them: the job's own inputs,
// or a probe's. Making one needs no device, so it overlaps the GPU's start.
struct Trial {
  std::vector<Buffer> buffers;
  std::vector<SharedArray> held;  // the inputs that are in host memory, by buffer
  Expectations expectations;
  const Probe* probe = nullptr;
};

// Without expectations yet.
Trial prepare_inputs(const Case& spec, const Probe* probe, StageClock& clock);
Expectations prepare_expectations(const Case& spec, const Trial& trial, VerifyMode mode,
                                  StageClock& clock, Heartbeat& heartbeat);

// Whether the case's buffers are each a single chunk, yet large enough to be worth a thread each.
bool spreads_over_buffers(const Case& spec);

// Whether reading that input counts as generating or as loading.
Stage input_stage(const Case& spec, std::size_t buffer);

}  // namespace gridrun
