// The job files that `gridrun health` runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gridrun {

// The memory test gets a third of `load_seconds`, and the products share the rest. Starting, and
// verifying on the CPU, come on top.
std::string health_job_file(std::string_view level, double load_seconds,
                            std::optional<std::uint64_t> gpus);

}  // namespace gridrun
