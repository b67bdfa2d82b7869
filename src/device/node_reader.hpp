// Reads the condition of this machine's GPUs through NVML. With a sick driver any call may block
// for ever, so it is meant for a process of its own.
#pragma once

#include "case/gpu_state.hpp"
#include "device/nvml.hpp"

namespace gridrun {

class NodeReader {
 public:
  // Unless `thorough`, it reads only what marks a GPU during any run: ECC errors, Xids and loss.
  explicit NodeReader(bool thorough);

  // Includes what sample() has seen.
  NodeState read();
  // Looks at what comes and goes: slowdowns, and the link's speed under load.
  void sample();

 private:
  struct Watched {
    nvml::Gpu handle = nullptr;
    GpuState seen;
  };

  void collect_xids();

  bool thorough_;
  NodeState driver_;  // without GPUs
  std::vector<Watched> gpus_;
  void* events_ = nullptr;
};

}  // namespace gridrun
