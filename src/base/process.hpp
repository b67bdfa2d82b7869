// Child processes, started without a shell and never left behind.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/file.hpp"

namespace gridrun {

// A program to start. No shell is involved.
struct Command {
  std::vector<std::string> arguments;                   // the first is looked up in PATH
  Path folder;                                          // empty: the current one
  std::optional<std::vector<std::string>> environment;  // NAME=value; by default, this process's
  // Each pair is (descriptor here, its number in the child). Standard input is /dev/null.
  std::vector<std::pair<int, int>> descriptors;
  // Otherwise it ignores the signals that this process ignores.
  bool default_signals = false;
};

// A child in a process group of its own, so that Ctrl-C reaches its parent alone. The group is
// killed when this goes out of scope.
class Process {
 public:
  // Throws MachineFailure if the program cannot start.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] int pid() const { return pid_; }
  // Until wait(), this also ends what is left of its group after it has ended itself.
  void kill() const;
  [[nodiscard]] bool has_ended() const;
  // The exit code, or minus the signal that ended it. Nothing if it is still there after `seconds`,
  // as one that is stuck in a driver may be even after a kill.
  std::optional<int> wait(double seconds);

 private:
  int pid_ = -1;
  std::optional<int> status_;
};

struct Captured {
  int status = 0;  // as from Process::wait
  std::string output;
  std::string errors;
};

// Runs `command` to its end. Throws MachineFailure if that takes more than `seconds`, by default
// twenty times the limit on a blocking call.
Captured capture(Command command, std::optional<double> seconds = std::nullopt);

// "exit code 3", "signal 9 (Killed)"
std::string format_exit_status(int status);

std::optional<Path> find_program(std::string_view name);
// The running program, for people and scripts to call.
Path own_executable();
// The same for starting a copy of this process: it still works after an upgrade has replaced the
// file.
std::string own_image();
std::vector<std::string> current_environment();
// Each of `settings` replaces any of its name.
std::vector<std::string> with_settings(std::vector<std::string> environment,
                                       const std::vector<std::string>& settings);

// Has the kernel send `signal` to this process when `parent` dies; exits if it is dead already.
void die_with_parent(int parent, int signal);

// Makes `command` and all its descendants die with this process, even after kill -9, by running
// it under `gridrun with-parent`. Only the gridrun program can do so; elsewhere nothing changes.
Command killed_with_parent(Command command);
void enable_killing_with_parent();
// The body of `gridrun with-parent PARENT SIGNALS COMMAND...`, which ends as the command does.
[[noreturn]] void run_until_parent_dies(std::vector<std::string> arguments);

}  // namespace gridrun
