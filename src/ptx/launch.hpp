// Runs one launch of a kernel on the CPU, with every check on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/launch_shape.hpp"
#include "ptx/decode/kernel.hpp"
#include "ptx/finding.hpp"
#include "ptx/memory.hpp"

namespace gridrun::ptx {

// The limits of the H100 that the interpreter stands in for.
namespace limits {
inline constexpr std::uint64_t multiprocessors = 132;
inline constexpr std::uint64_t threads_per_multiprocessor = 2048;
inline constexpr std::uint64_t blocks_per_multiprocessor = 32;
inline constexpr std::uint64_t shared_per_multiprocessor = 233'472;
inline constexpr std::uint64_t shared_per_block = 49'152;
inline constexpr std::uint64_t shared_per_block_on_request = 232'448;
inline constexpr std::uint64_t reserved_shared_per_block = 1024;
inline constexpr Dim3 block{1024, 1024, 64};
inline constexpr Dim3 grid{2'147'483'647, 65'535, 65'535};
}  // namespace limits

struct Progress {
  std::uint64_t blocks_done = 0;
  std::uint64_t blocks = 0;
  bool waiting = false;  // every thread is only polling
};

// Either may be empty. One thread at a time calls them.
struct Watcher {
  // Called every few milliseconds. Returning false cancels the launch.
  std::function<bool(const Progress&)> carry_on;
  // Whether to go on after an access here overruns its array: it then reads zeros, or writes
  // nothing.
  std::function<bool(const Party&)> allows_stray_access;
};

struct Launch {
  LaunchShape shape;
  std::vector<std::byte> parameters;  // laid out as Kernel::parameters says
  bool cooperative = false;
  std::uint64_t heap_bytes = 8 << 20;
  // What the race checker may take for its records beyond eight times the written arrays.
  std::uint64_t spare_record_bytes = 96 << 20;
  Watcher watcher;
};

enum class Ending : std::uint8_t {
  finished,
  stray_access,
  invalid_address,
  misaligned_access,
  failed_assertion,
  trap,
  deadlock,
  unsupported,
  cancelled,
};

struct LaunchResult {
  Ending ending = Ending::finished;
  std::vector<Finding> findings;
  std::optional<Unsupported> unsupported;
  std::string printed;
  std::uint64_t thread_instructions = 0;
};

// Why an H100 would refuse this launch, if it would.
std::optional<std::string> why_not_launch(const Kernel& kernel, const Launch& launch);
std::uint64_t resident_blocks_per_multiprocessor(const Kernel& kernel, std::uint64_t threads,
                                                 std::uint64_t dynamic_shared_bytes);

// The result is the same on every run, whatever the number of cores. Throws std::invalid_argument
// for a launch that `why_not_launch` refuses.
LaunchResult run(const Kernel& kernel, const Launch& launch, Memory& memory);

}  // namespace gridrun::ptx
