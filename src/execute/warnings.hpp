// Remarks on a case that change no status, but limit what its result is worth.
#pragma once

#include <string>
#include <vector>

#include "execute/readback.hpp"

namespace gridrun {

// On checks that could see little or nothing.
std::vector<std::string> warnings_on_checks(const Case& spec, const TestData& data,
                                            const Readback& seen);

std::optional<std::string> warning_on_speed(const Measurements& measured, const DeviceInfo& device);

}  // namespace gridrun
