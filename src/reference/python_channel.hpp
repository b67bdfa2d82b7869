// One Python process running python_server.py, and the messages to and from it.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "base/json.hpp"
#include "base/process.hpp"

namespace gridrun {

// The text of python_server.py, which the build puts into the program.
std::string_view python_server_source();

// Ends the channel's use.
class PythonLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class PythonChannel {
 public:
  // Throws MachineFailure if there is no such program.
  explicit PythonChannel(const std::string& interpreter);

  // For all the waiting from now on. Past it, and if Python ends, these throw PythonLost.
  void allow(double seconds);
  void send(const Json& message);
  void send_bytes(ConstBytes bytes);
  Json receive();
  void receive_bytes(Bytes into);

 private:
  void wait_for(short events);
  [[noreturn]] void report_end();

  Descriptor socket_;
  std::unique_ptr<Process> process_;
  double allowed_seconds_ = 0;
  double waited_seconds_ = 0;
};

}  // namespace gridrun
