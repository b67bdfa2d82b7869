#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <thread>

#include "base/blocking_call.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/stop_signal.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

bool has_watcher_command = false;

std::vector<char*> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

int exit_status_of(int status) {
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

// Makes the new process what `command` asks for, and returns whether it could. That process still
// shares its parent's memory, so this makes system calls only.
bool prepare_child(const Command& command, std::span<const Descriptor> staged) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN && !command.default_signals) {
      std::signal(signal, SIG_IGN);
    }
  }
  for (std::size_t i = 0; i < staged.size(); ++i) {
    if (dup2(staged[i].get(), command.descriptors[i].second) < 0) return false;
  }
  sigset_t none;
  sigemptyset(&none);
  return setpgid(0, 0) == 0 && (command.folder.empty() || chdir(command.folder.c_str()) == 0) &&
         sigprocmask(SIG_SETMASK, &none, nullptr) == 0;
}

// Not by posix_spawn, which cannot change folder before glibc 2.29, nor by fork, which would copy
// the page tables of a worker's arrays.
int start_child(Command command) {
  // Going through high numbers lets one pair's target be another's source.
  std::vector<Descriptor> staged;
  staged.reserve(command.descriptors.size());
  for (const auto& [here, there] : command.descriptors) {
    staged.emplace_back(fcntl(here, F_DUPFD_CLOEXEC, 16));
  }
  const std::string program = command.arguments.at(0);
  if (program == own_image()) command.arguments[0] = "gridrun";  // for ps
  std::vector<std::string> settings = command.environment.value_or(current_environment());
  const std::vector<char*> arguments = c_strings(command.arguments);
  const std::vector<char*> environment = c_strings(settings);

  // None of this process's handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  volatile int error = 0;
  // NOLINTBEGIN(clang-analyzer-*,bugprone-unsafe-functions): the child makes system calls only
  const int child = vfork();
  if (child == 0) {
    if (prepare_child(command, staged)) {
      execvpe(program.c_str(), arguments.data(), environment.data());
    }
    error = errno;
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-*,bugprone-unsafe-functions)
  if (child < 0) error = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  errno = error;
  throw MachineFailure(errno_message("cannot start", program));
}

[[noreturn]] void end_by_signal(int signal) {
  prctl(PR_SET_DUMPABLE, 0);  // no core file of this process
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

std::string content_of(const Descriptor& file) {
  std::string content(lseek(file.get(), 0, SEEK_END), '\0');
  const ssize_t size = pread(file.get(), content.data(), content.size(), 0);
  content.resize(std::max<ssize_t>(size, 0));
  return content;
}

}  // namespace

Process::Process(const Command& command) {
  unbind_this_thread();
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Command without_input = command;
  without_input.descriptors.emplace_back(nothing.get(), STDIN_FILENO);
  pid_ = start_child(std::move(without_input));
}

Process::~Process() {
  kill();
  wait(5);
}

void Process::kill() const {
  if (!status_) killpg(pid_, SIGKILL);
}

bool Process::has_ended() const {
  siginfo_t ending{};
  return status_ ||
         (waitid(P_PID, pid_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending.si_pid != 0);
}

std::optional<int> Process::wait(double seconds) {
  for (AwakeStopwatch waited; !status_;) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != 0) return status_ = exit_status_of(status);
    const double so_far = waited.seconds();
    if (so_far >= seconds) break;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(so_far / 100, 2e-4, 0.05)));
  }
  return status_;
}

Captured capture(Command command, std::optional<double> seconds) {
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const Descriptor errors(memfd_create("errors", MFD_CLOEXEC));
  if (output.get() < 0 || errors.get() < 0) {
    throw MachineFailure(errno_message("cannot start", command.arguments.at(0)));
  }
  command.descriptors = {{output.get(), STDOUT_FILENO}, {errors.get(), STDERR_FILENO}};
  const double limit = seconds.value_or(20 * step_timeout_seconds());
  const std::optional<int> status = Process(command).wait(limit);
  if (!status) {
    const bool is_wrapped = command.arguments.size() > 3 && command.arguments[1] == "with-parent";
    throw MachineFailure(
        fmt::format("'{}' did not end within {:g} s; GRIDRUN_STEP_TIMEOUT allows it longer",
                    command.arguments[is_wrapped ? 3 : 0], limit));
  }
  return {*status, content_of(output), content_of(errors)};
}

std::string format_exit_status(int status) {
  if (status >= 0) return fmt::format("exit code {}", status);
  return fmt::format("signal {} ({})", -status, strsignal(-status));
}

std::optional<Path> find_program(std::string_view name) {
  const char* const search_path = std::getenv("PATH");
  for (const std::string_view folder : split(search_path ? search_path : "", ':')) {
    const Path candidate = Path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0 && !std::filesystem::is_directory(candidate)) {
      return std::filesystem::absolute(candidate);
    }
  }
  return std::nullopt;
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string own_image() { return "/proc/self/exe"; }

std::vector<std::string> current_environment() {
  std::vector<std::string> settings;
  for (char* const* setting = environ; *setting != nullptr; ++setting)
    settings.emplace_back(*setting);
  return settings;
}

std::vector<std::string> with_settings(std::vector<std::string> environment,
                                       const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const std::string name = setting.substr(0, setting.find('=') + 1);
    std::erase_if(environment, [&](const std::string& old) { return old.starts_with(name); });
    environment.push_back(setting);
  }
  return environment;
}

void die_with_parent(int parent, int signal) {
  prctl(PR_SET_NAME, "gridrun");  // not "exe", after own_image()
  prctl(PR_SET_PDEATHSIG, signal);
  if (getppid() != parent) _exit(1);
}

Command killed_with_parent(Command command) {
  if (has_watcher_command) {
    command.arguments.insert(command.arguments.begin(),
                             {own_image(), "with-parent", std::to_string(getpid()),
                              command.default_signals ? "default" : "inherited"});
    command.default_signals = false;  // the watcher itself goes on ignoring them
  }
  return command;
}

void enable_killing_with_parent() { has_watcher_command = true; }

void run_until_parent_dies(std::vector<std::string> arguments) {
  // A signal of its own, so that a scheduler's TERM to every process is the parent's to act on.
  std::signal(SIGHUP, [](int) { ::kill(-getpid(), SIGKILL); });
  ignore_stop_signals();
  die_with_parent(std::stoi(arguments.at(0)), SIGHUP);
  sigset_t to_default;
  arguments.at(1) == "default" ? sigfillset(&to_default) : sigemptyset(&to_default);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &to_default);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  arguments.erase(arguments.begin(), arguments.begin() + 2);
  int child = 0;
  errno = posix_spawnp(&child, arguments.at(0).c_str(), nullptr, &attributes,
                       c_strings(arguments).data(), environ);
  if (errno != 0) throw MachineFailure(errno_message("cannot start", arguments[0]));
  int ending = 0;
  while (waitpid(child, &ending, 0) < 0 && errno == EINTR) {
  }
  const int status = exit_status_of(ending);
  if (status < 0) end_by_signal(-status);
  _exit(status);
}

}  // namespace gridrun
