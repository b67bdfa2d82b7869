// What gridrun asks of the stand-in CUDA runtime, a library that it loads before users' code.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptx/finding.hpp"
#include "ptx/launch.hpp"

namespace gridrun::runtime {

// All that has happened since it was last taken.
struct Report {
  std::vector<ptx::Finding> findings;
  std::optional<ptx::Unsupported> cannot_run;   // it was reached
  std::optional<ptx::Unsupported> may_not_run;  // it is somewhere in a kernel that was asked for
  std::string may_differ_because;               // as in ptx::Kernel
  std::string failed_launch;  // a launch that an H100 would refuse, and whose error nobody read
  std::vector<std::string> failed_calls;
  bool cancelled = false;
  bool in_long_launch = false;    // of a whole program, which may be killed there
  double seconds_in_kernels = 0;  // of the launches that have ended
  std::uint64_t thread_instructions = 0;
};

class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // Makes the caller's bytes device memory, and returns their device address.
  virtual std::byte* adopt(const std::string& name, std::span<std::byte> bytes,
                           unsigned element_size, bool never_written) = 0;
  // Reports the unset values that kernels have stored in adopted bytes.
  virtual void check_output(const std::byte* address) = 0;
  virtual void release(const std::byte* address) = 0;
  // Frees what earlier code has left allocated, and forgets its errors.
  virtual void reset() = 0;
  // Gives a variable these bytes, and zeros after them.
  virtual void set_variable(const std::byte* address, std::span<const std::byte> bytes) = 0;

  // An error code by its name, or the last call that failed with it.
  virtual std::string explain(int status) = 0;

  virtual void use_threads(unsigned count) = 0;
  virtual void watch(ptx::Watcher watcher) = 0;
  // Also clears the error that a fault leaves behind.
  virtual Report take_report() = 0;
};

inline constexpr const char* library_name = "libgridrun_runtime.so";
inline constexpr const char* interpreter_symbol = "gridrun_interpreter";  // Interpreter* ()
// A whole program writes its report, as JSON, to the file that this variable names.
inline constexpr const char* report_variable = "GRIDRUN_REPORT_FILE";
// It may be killed at any moment, so it writes to a name with this ending first.
inline constexpr const char* unfinished_report = ".part";

}  // namespace gridrun::runtime
