// Watches a node's GPUs through NVML from a process of its own, which can be left behind if the
// driver never lets it go.
#pragma once

#include "base/stopwatch.hpp"
#include "case/gpu_state.hpp"
#include "run/worker_link.hpp"

namespace gridrun {

class NodeWatcher {
 public:
  // Starts the first reading. See NodeReader for `thorough`.
  explicit NodeWatcher(bool thorough);

  // Each waits for at most 15 s, or GRIDRUN_STEP_TIMEOUT if that is less.
  NodeWatch first_reading();
  NodeWatch finish();

 private:
  NodeState next_reading();

  Descriptor socket_;
  std::unique_ptr<Process> process_;
  LineReader lines_;
  Stopwatch elapsed_;
};

// The body of `gridrun watch-node PARENT LEVEL`.
[[noreturn]] void watch_node(int parent, bool thorough);

}  // namespace gridrun
