// One set of inputs for a case's program, and what it should make of them: the job's own inputs,
// or an exact test's. Making one seldom needs the device, so it overlaps a GPU's start.
#pragma once

#include <vector>

#include "execute/stage_clock.hpp"
#include "execute/worker_state.hpp"
#include "verify/criterion.hpp"

namespace gridrun {

struct TestData {
  Inputs inputs;
  std::vector<Criterion> criteria;  // one for each buffer, of which only the outputs' matter
};

// `replacements` stand in for the sources of the first buffers.
Inputs make_inputs(const Case& spec, std::span<const SharedSource> replacements, StageClock& clock);

// What a case lends to its references; see ReferenceRequest.
struct ReferenceServices {
  Device& device;
  WorkerState& worker;
  decltype(ReferenceRequest::run_on_cpu) run_on_cpu;
  decltype(ReferenceRequest::warn) warn;
};

// Runs the references of `checks`, unless the mode is `off`.
std::vector<Criterion> make_criteria(const Case& spec, std::span<const OutputCheck> checks,
                                     const Inputs& inputs, VerifyMode mode,
                                     const ReferenceServices& services);

// Whether the case's buffers are each a single chunk, yet large enough to be worth a thread each.
bool spreads_over_buffers(const Case& spec);

inline Stage input_stage(const Buffer& input) {
  return input.is_from_file ? Stage::load : Stage::generate;
}

}  // namespace gridrun
