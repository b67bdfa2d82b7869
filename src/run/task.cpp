#include "run/task.hpp"

#include <fmt/format.h>

#include <sstream>

namespace gridrun {

std::string encode_task(const Task& task) {
  return fmt::format("{} {} {} {}", task.index, task.round, task.turn, task.slow_ms);
}

Task decode_task(const std::string& line) {
  Task task;
  std::istringstream(line) >> task.index >> task.round >> task.turn >> task.slow_ms;
  return task;
}

}  // namespace gridrun
