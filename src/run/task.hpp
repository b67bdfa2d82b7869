// One case for a worker to run, and its line on the way there.
#pragma once

#include <cstddef>
#include <string>

namespace gridrun {

struct Task {
  std::size_t index = 0;
  unsigned round = 0;
  // These are for a point of a search.
  unsigned turn = 0;   // from 1, when it is timed again as one of the leaders
  double slow_ms = 0;  // if not 0, above this it cannot win
};

std::string encode_task(const Task& task);
Task decode_task(const std::string& line);

}  // namespace gridrun
