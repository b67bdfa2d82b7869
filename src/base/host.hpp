// Facts about this machine: its name, cores, memory and disks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace gridrun {

std::string host_name();
std::string cpu_name();

// The cores' worth of time that this process's cgroup may use; huge without a quota.
unsigned cgroup_cores();
// What this process could still allocate, within the machine, its cgroup and `ulimit -v`.
std::uint64_t available_host_memory();
// How often the out-of-memory killer has struck on this machine.
std::uint64_t out_of_memory_kills();

// Differs for a later process with the same pid. Nothing if `pid` is not running.
std::optional<std::string> process_identity(int pid);

// Of the nearest folder that exists at or above `path`.
std::uint64_t free_disk_space(const Path& path);

}  // namespace gridrun
