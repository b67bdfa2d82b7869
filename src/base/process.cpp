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

// For a child with no signal blocked.
class SpawnAttributes {
 public:
  SpawnAttributes(short flags, bool default_signals) {
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    if (default_signals) sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(
        &attributes_, static_cast<short>(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
  }
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() { posix_spawnattr_destroy(&attributes_); }

  [[nodiscard]] const posix_spawnattr_t* get() const { return &attributes_; }

 private:
  posix_spawnattr_t attributes_;
};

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
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Going through high numbers lets one pair's target be another's source.
  std::vector<Descriptor> staged;
  for (const auto& [here, there] : command.descriptors) {
    staged.emplace_back(fcntl(here, F_DUPFD_CLOEXEC, 16));
    posix_spawn_file_actions_adddup2(&actions, staged.back().get(), there);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!command.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  }

  const SpawnAttributes attributes(POSIX_SPAWN_SETPGROUP, command.default_signals);
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = command.environment.value_or(current_environment());
  const std::string program = arguments.at(0);
  if (program == own_image()) arguments[0] = "gridrun";  // for ps
  errno = posix_spawnp(&pid_, program.c_str(), &actions, attributes.get(),
                       c_strings(arguments).data(), c_strings(environment).data());
  const std::string problem = errno == 0 ? "" : errno_message("cannot start", program);
  posix_spawn_file_actions_destroy(&actions);
  if (!problem.empty()) throw MachineFailure(problem);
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
  const SpawnAttributes attributes(0, arguments.at(1) == "default");
  arguments.erase(arguments.begin(), arguments.begin() + 2);
  int child = 0;
  errno = posix_spawnp(&child, arguments.at(0).c_str(), nullptr, attributes.get(),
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
