// A case whose buffers and program are on a device, and the launch of that program.
#pragma once

#include "execute/device_buffers.hpp"
#include "execute/stage_clock.hpp"
#include "execute/worker_state.hpp"

namespace gridrun {

struct LoadedCase {
  const Case& spec;
  Device& device;
  LoadedProgram& program;
  StageClock& clock;
  WorkerState& worker;
  DeviceBuffers buffers;
  std::optional<LaunchShape> shape = program.prepare(buffers.pointers());

  // These add up over the case's launches.
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t launches_compared = 0;
  std::vector<Finding> findings;

  [[nodiscard]] CopyStream& stream(unsigned thread = 0) const {
    return device.memory().stream(thread);
  }
};

// Resets the outputs, and runs the program within the case's timeout. Returns its milliseconds,
// if the device has a real time for it.
std::optional<double> launch(LoadedCase& loaded, std::optional<Poison> poison,
                             const RunOptions& options = {});

// The same for a launch that the CPU will check, so that all the memory that the program may read
// before it writes is poisoned: the workspace and shared memory too.
std::optional<double> launch_for_checking(LoadedCase& loaded, Poison poison = Poison::first,
                                          SharedMemory shared = SharedMemory::poison);

// Whether each launch must give the same bits.
bool is_repeatable(const Case& spec);

// One element of an array in the device's memory.
std::uint64_t fetch_bits(const LoadedCase& loaded, const std::byte* array, Dtype dtype,
                         std::uint64_t index);

}  // namespace gridrun
