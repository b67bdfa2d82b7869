// The limits that this process's cgroups set, in version 1 or 2. `root` holds proc/ and sys/.
#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace gridrun {

// The cores' worth of time that it may use; huge without a quota.
unsigned cgroup_core_quota(const Path& root);
// What it can allocate before it is throttled or killed; huge without a limit.
std::uint64_t cgroup_memory_left(const Path& root);

}  // namespace gridrun
