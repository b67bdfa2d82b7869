#include "reference/python_channel.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {

PythonChannel::PythonChannel(const std::string& interpreter) {
  const bool is_path = interpreter.find('/') != std::string::npos;
  if (is_path ? access(interpreter.c_str(), X_OK) != 0 : !find_program(interpreter)) {
    throw MachineFailure(fmt::format(
        "the jobs need Python, and there is no '{}'{}; the job file's 'python' names another",
        interpreter, is_path ? "" : " in PATH"));
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw MachineFailure(errno_message("cannot start", interpreter));
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  // Standard output is for results, so prints go to standard error, which in a worker is the log.
  process_ = std::make_unique<Process>(killed_with_parent(
      {.arguments = {interpreter, "-B", "-u", "-c", std::string(python_server_source())},
       .descriptors = {{theirs.get(), 3}, {STDERR_FILENO, STDOUT_FILENO}}}));
}

void PythonChannel::allow(double seconds) {
  allowed_seconds_ = seconds;
  waited_seconds_ = 0;
}

// Counts slices instead of reading a clock, so that a suspended job is not late.
void PythonChannel::wait_for(short events) {
  constexpr int slice_ms = 50;
  for (pollfd watched{socket_.get(), events, 0}; poll(&watched, 1, slice_ms) <= 0;) {
    waited_seconds_ += slice_ms / 1e3;
    if (waited_seconds_ < allowed_seconds_) continue;
    throw PythonLost(fmt::format("it did not finish in {}; a longer 'timeout' allows more",
                                 format_seconds(allowed_seconds_)));
  }
}

void PythonChannel::report_end() {
  const std::optional<int> status = process_->wait(5);
  if (!status) throw PythonLost("Python closed its connection");
  throw PythonLost("Python ended with " + format_exit_status(*status));
}

void PythonChannel::send_bytes(ConstBytes bytes) {
  while (!bytes.empty()) {
    wait_for(POLLOUT);
    const ssize_t sent =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) report_end();
    if (sent > 0) bytes = bytes.subspan(sent);
  }
}

void PythonChannel::receive_bytes(Bytes into) {
  while (!into.empty()) {
    wait_for(POLLIN);
    const ssize_t got = recv(socket_.get(), into.data(), into.size(), MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) report_end();
    if (got > 0) into = into.subspan(got);
  }
}

void PythonChannel::send(const Json& message) {
  const std::string text = to_text(message);
  const std::uint64_t length = text.size();
  send_bytes(std::as_bytes(std::span(&length, 1)));
  send_bytes(std::as_bytes(std::span(text)));
}

Json PythonChannel::receive() {
  constexpr std::uint64_t longest = 16 << 20;
  std::uint64_t length = 0;
  receive_bytes(std::as_writable_bytes(std::span(&length, 1)));
  std::string text(length <= longest ? length : 0, '\0');
  receive_bytes(std::as_writable_bytes(std::span(text)));
  Json message = parse_record(text);
  if (!message.is_object()) throw PythonLost("Python's answer could not be read");
  return message;
}

}  // namespace gridrun
