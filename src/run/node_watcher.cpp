#include "run/node_watcher.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/stop_signal.hpp"
#include "device/node_reader.hpp"
#include "record/health_json.hpp"

namespace gridrun {
namespace {

// The watcher sends a reading as a line, and one more when the socket's other side is shut.
constexpr int watcher_socket = 3;

bool has_input(int descriptor, int milliseconds) {
  pollfd waiting{descriptor, POLLIN, 0};
  return poll(&waiting, 1, milliseconds) > 0;
}

}  // namespace

NodeWatcher::NodeWatcher(bool thorough) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw MachineFailure(errno_message("cannot start", "the watch on the GPUs"));
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor watchers_end(ends[1]);
  // One that is stuck must not hold this process's output open.
  const Descriptor nowhere = open_for_append("/dev/null");
  process_ = std::make_unique<Process>(
      Command{.arguments = {own_image(), "watch-node", std::to_string(getpid()),
                            thorough ? "all" : "damage"},
              .descriptors = {{watchers_end.get(), watcher_socket},
                              {nowhere.get(), STDOUT_FILENO},
                              {nowhere.get(), STDERR_FILENO}}});
}

NodeState NodeWatcher::next_reading() {
  const double limit = std::min(15.0, step_timeout_seconds());
  for (AwakeStopwatch waited; waited.seconds() < limit;) {
    if (const std::optional<std::string> line = lines_.next_line()) return parse_json(*line);
    if (has_input(socket_.get(), 100) && !lines_.receive(socket_.get())) {
      return {NodeState::Driver::unreadable, "the process that reads NVML died"};
    }
  }
  return {NodeState::Driver::silent,
          fmt::format("the NVIDIA driver did not answer for {:g} s", limit)};
}

NodeWatch NodeWatcher::first_reading() {
  return {.before = next_reading(), .hides_gpus = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr};
}

NodeWatch NodeWatcher::finish() {
  shutdown(socket_.get(), SHUT_WR);
  NodeWatch watch = first_reading();
  if (watch.before.driver == NodeState::Driver::answered) watch.after = next_reading();
  watch.seconds = elapsed_.seconds();
  return watch;
}

void watch_node(int parent, bool thorough) {
  die_with_parent(parent, SIGKILL);
  ignore_stop_signals();
  NodeReader reader(thorough);
  const NodeState first = reader.read();
  send_line(watcher_socket, to_text(first));
  if (first.driver != NodeState::Driver::answered) _exit(0);
  while (!has_input(watcher_socket, 250)) reader.sample();
  send_line(watcher_socket, to_text(reader.read()));
  _exit(0);
}

}  // namespace gridrun
