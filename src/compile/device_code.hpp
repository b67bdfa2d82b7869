// Kernels that come as PTX or as a cubin. The wrapper registers a stand-in host function for each,
// as nvcc does for a `__global__` function, so they are then launched like any other.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace gridrun {

inline bool is_device_code(const Path& file) {
  return file.extension() == ".ptx" || file.extension() == ".cubin";
}

struct DeviceEntry {
  std::string name;
  std::vector<std::uint64_t> parameter_bytes;
};

// Throws BadInput if a cubin is damaged.
std::vector<DeviceEntry> read_device_entries(const Path& file);
// By its own name, or by the plain one of a C++ function that is not overloaded. Null if none.
const DeviceEntry* find_device_entry(std::span<const DeviceEntry> entries, std::string_view name);

// What the wrapper includes in place of the user's file.
constexpr std::string_view stand_ins_file = "gridrun_stand_ins.cuh";
std::string stand_in_name(std::size_t index);
std::string stand_ins_source(std::span<const DeviceEntry> entries, const Path& fatbin);

}  // namespace gridrun
