// Runs `memory_test` and `copy`, which have no buffers: they write patterns and read them back.
#pragma once

#include "case/result.hpp"
#include "execute/worker_state.hpp"

namespace gridrun {

// How much memory the test takes, in each of its blocks. Throws CaseFailure if that is not free.
std::uint64_t bytes_to_test(const HardwareTest& test, Device& device);

// Fills in the result's evidence, failure and rates.
Verification run_hardware_test(const Case& spec, std::uint64_t bytes, TestMemory& memory,
                               WorkerState& worker, CaseResult& result);

}  // namespace gridrun
