// A supervisor and its worker exchange lines over a socket.
//   to the worker    its WorkerSetup as JSON; then a Task for each case
//   from the worker  {"device": ...} once its device is open, or {"error": ...} if it must stop;
//                    and a result for each case, in order
#pragma once

#include <memory>
#include <string>

#include "base/json.hpp"
#include "base/process.hpp"
#include "case/device_choice.hpp"
#include "execute/worker_state.hpp"

namespace gridrun {

constexpr int worker_socket = 3;
constexpr int worker_state_descriptor = 4;

struct WorkerSetup {
  std::string folder;
  std::string log;
  std::string token;  // the owner of its temporary files
  unsigned shard = 0;
  unsigned slot = 0;
  unsigned threads = 1;
  std::vector<std::string> checked_files;  // see JobInputs::large_file_versions
};

// Paths travel as bytes, since they need not be UTF-8.
std::string encode_setup(const WorkerSetup& setup);
WorkerSetup decode_setup(const std::string& line);

// Gathers the lines that arrive on a socket.
class LineReader {
 public:
  // Reads once, waiting if there is nothing. False at the end of the stream.
  bool receive(int descriptor);
  std::optional<std::string> next_line();

 private:
  std::string buffer_;
  std::size_t start_ = 0;
};

// A dead peer is not an error here: the reading side notices it.
void send_line(int descriptor, std::string line);

struct Unmap {
  void operator()(WorkerState* state) const;
};
using SharedWorkerState = std::unique_ptr<WorkerState, Unmap>;
SharedWorkerState map_worker_state(int descriptor);

// The supervisor's end. The worker opens its device at once, and then waits for its setup.
class WorkerProcess {
 public:
  explicit WorkerProcess(const DeviceChoice& device);

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] const WorkerState& state() const { return *state_; }
  Process& process() { return *process_; }
  LineReader lines;

 private:
  Descriptor socket_;
  SharedWorkerState state_;
  std::unique_ptr<Process> process_;
};

// Sends this process's log to `descriptor`.
void start_log(int descriptor, std::string_view label);

}  // namespace gridrun
