#include "execute/process_output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/stopwatch.hpp"

namespace gridrun {
namespace {

// A pipe from the process into a file. A process that had the file itself could fill the disk.
class OutputPipe {
 public:
  explicit OutputPipe(Path path) : path_(std::move(path)) {
    replace_file(path_, "");
    file_ = open_for_append(path_);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw MachineFailure(errno_message("cannot write", path_.native()));
    near_end_ = Descriptor(ends[0]);
    far_end = Descriptor(ends[1]);
    fcntl(near_end_.get(), F_SETFL, O_NONBLOCK);
  }

  [[nodiscard]] pollfd watch() const { return {near_end_.get(), POLLIN, 0}; }
  [[nodiscard]] bool is_closed() const { return near_end_.get() < 0; }
  [[nodiscard]] bool is_over_limit() const { return bytes_ > most_output_bytes; }

  // Returns whether there was anything to copy.
  bool copy_some() {
    if (is_closed() || is_over_limit()) return false;
    std::array<char, 1 << 16> block;
    const ssize_t size = read(near_end_.get(), block.data(), block.size());
    if (size == 0) near_end_ = Descriptor();
    if (size <= 0) return false;
    write_all(file_, {block.data(), std::min<std::size_t>(size, most_output_bytes - bytes_)},
              path_);
    bytes_ += size;
    return true;
  }

  Descriptor far_end;

 private:
  Path path_;
  Descriptor file_;
  Descriptor near_end_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

ProcessEnd run_with_output_files(Command command, double timeout_seconds) {
  make_folders(command.folder);
  std::array pipes{OutputPipe(command.folder / output_file_names[0]),
                   OutputPipe(command.folder / output_file_names[1])};
  command.descriptors = {{pipes[0].far_end.get(), STDOUT_FILENO},
                         {pipes[1].far_end.get(), STDERR_FILENO}};
  command.default_signals = true;
  AwakeStopwatch elapsed;
  Process process(killed_with_parent(std::move(command)));
  for (OutputPipe& pipe : pipes) pipe.far_end = Descriptor();

  const auto is_over_limit = [&] { return std::ranges::any_of(pipes, &OutputPipe::is_over_limit); };
  // The pipes do not tell when it ends: a child that it leaves behind may keep them open.
  while (!process.has_ended() && elapsed.seconds() < timeout_seconds && !is_over_limit()) {
    std::array watched{pipes[0].watch(), pipes[1].watch()};
    poll(watched.data(), watched.size(),
         std::ranges::all_of(pipes, &OutputPipe::is_closed) ? 1 : 20);
    for (OutputPipe& pipe : pipes) pipe.copy_some();
  }
  ProcessEnd end{process.has_ended() ? ProcessEnd::Cause::itself : ProcessEnd::Cause::timeout, 0,
                 elapsed.seconds()};
  process.kill();
  end.status = process.wait(10).value_or(-SIGKILL);  // a driver may hold it even so
  for (OutputPipe& pipe : pipes) {
    while (pipe.copy_some()) {
    }
  }
  if (is_over_limit()) end.cause = ProcessEnd::Cause::too_much_output;
  return end;
}

}  // namespace gridrun
