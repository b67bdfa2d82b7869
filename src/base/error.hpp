// The three kinds of error, each with its own outcome, and the reasons for which a case fails.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gridrun {

// A bad job file, input file or command line: exit 2.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The machine cannot do the work (no GPU, a full disk): exit 3.
class MachineFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Reason : std::uint8_t {
  mismatch,
  unwritten,
  out_of_bounds,
  input_modified,
  unstable,
  fault,
  timeout,
  launch,
  compile,
  memory,
  exit,
  limit,
  race,
  uninitialized,
  deadlock,
  unknown,  // in a record by a later gridrun; keep it last
};

std::string_view name_of(Reason reason);
Reason parse_reason(std::string_view name);

// Fails one case; the run goes on.
class CaseFailure : public std::runtime_error {
 public:
  CaseFailure(Reason reason, const std::string& message)
      : std::runtime_error(message), reason_(reason) {}
  [[nodiscard]] Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

// "<action> '<path>': <what errno says>"
std::string errno_message(std::string_view action, std::string_view path);

}  // namespace gridrun
