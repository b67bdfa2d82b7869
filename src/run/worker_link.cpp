#include "run/worker_link.hpp"

#include <fcntl.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"

namespace gridrun {
namespace {

// One write for each line, so that those of several processes do not mix. A log that cannot be
// written stops nothing: the journal will say when the disk is full.
class DescriptorSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit DescriptorSink(int descriptor) : file_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    std::ignore = write(file_.get(), line.data(), line.size());
  }
  void flush_() override {}

 private:
  Descriptor file_;
};

std::vector<std::uint8_t> path_bytes(const std::string& path) { return {path.begin(), path.end()}; }

std::string path_from(const std::vector<std::uint8_t>& bytes) {
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string encode_setup(const WorkerSetup& setup) {
  return to_text({path_bytes(setup.folder), path_bytes(setup.log), setup.token, setup.shard,
                  setup.slot, setup.threads, setup.checked_files});
}

WorkerSetup decode_setup(const std::string& line) {
  const Json fields = parse_json(line);
  return {path_from(fields[0]),
          path_from(fields[1]),
          fields[2],
          fields[3],
          fields[4],
          fields[5],
          fields[6]};
}

bool LineReader::receive(int descriptor) {
  buffer_.erase(0, std::exchange(start_, 0));
  std::array<char, 65536> block;
  const ssize_t size = read(descriptor, block.data(), block.size());
  if (size > 0) buffer_.append(block.data(), size);
  return size > 0 || (size < 0 && errno == EINTR);
}

std::optional<std::string> LineReader::next_line() {
  const std::size_t end = buffer_.find('\n', start_);
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = std::exchange(start_, end + 1);
  return buffer_.substr(start, end - start);
}

void send_line(int descriptor, std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(descriptor, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

void Unmap::operator()(WorkerState* state) const { munmap(state, sizeof *state); }

SharedWorkerState map_worker_state(int descriptor) {
  void* const memory =
      mmap(nullptr, sizeof(WorkerState), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) {
    throw MachineFailure(errno_message("cannot share memory with", "the worker"));
  }
  return SharedWorkerState(static_cast<WorkerState*>(memory));
}

WorkerProcess::WorkerProcess(const DeviceChoice& device) {
  std::array<int, 2> ends{};
  const Descriptor memory(memfd_create("worker state", MFD_CLOEXEC));
  if (memory.get() < 0 || ftruncate(memory.get(), sizeof(WorkerState)) != 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw MachineFailure(errno_message("cannot start", "a worker"));
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor workers_end(ends[1]);
  state_ = map_worker_state(memory.get());
  std::construct_at(state_.get());
  // Standard output is for results alone, whatever a user's code prints.
  process_ = std::make_unique<Process>(
      Command{.arguments = {own_image(), "worker", std::to_string(getpid()), to_string(device)},
              .descriptors = {{workers_end.get(), worker_socket},
                              {memory.get(), worker_state_descriptor},
                              {STDERR_FILENO, STDOUT_FILENO}}});
}

void start_log(int descriptor, std::string_view label) {
  const auto logger = std::make_shared<spdlog::logger>(
      std::string(label), std::make_shared<DescriptorSink>(descriptor));
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %n %v", spdlog::pattern_time_type::utc);
  spdlog::set_default_logger(logger);
}

}  // namespace gridrun
