// Runs a process to its end, with its output streamed to files.
#pragma once

#include <array>
#include <string_view>

#include "base/process.hpp"

namespace gridrun {

inline constexpr std::array<std::string_view, 2> output_file_names{"stdout.txt", "stderr.txt"};
inline constexpr std::uint64_t most_output_bytes = 64 << 20;  // in each of those

struct ProcessEnd {
  enum class Cause : std::uint8_t { itself, timeout, too_much_output };

  Cause cause = Cause::itself;
  int status = 0;  // as from Process::wait
  double seconds = 0;
};

// The files are in `command.folder`. Whatever is left of the process's group is killed. Throws
// MachineFailure.
ProcessEnd run_with_output_files(Command command, double timeout_seconds);

}  // namespace gridrun
