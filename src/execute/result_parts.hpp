// Sums up what a case's launches showed, in the form that its result keeps.
#pragma once

#include "execute/readback.hpp"

namespace gridrun {

// For each output that `data` holds to something.
std::vector<Evidence> evidence_of(const Case& spec, const TestData& data, const Readback& seen);

WrongElements wrong_elements(const Mismatches& mismatches);

Rates rates_of(const LoadedCase& loaded, double kernel_milliseconds);

std::vector<std::pair<std::string, double>> stage_times(const StageClock& clock,
                                                        double total_seconds);

}  // namespace gridrun
