// One of gridrun's own kernels, ready to run on either kind of device.
#pragma once

#include <functional>

#include "case/device.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

class LoadedBuiltin : public LoadedProgram {
 public:
  // Runs what `launch` queues to its end, and returns the milliseconds that it took.
  using Timer = std::function<double(const std::function<void(const LaunchStream&)>& launch,
                                     const RunOptions&)>;

  LoadedBuiltin(const KernelVersion& kernel, Timer timer)
      : kernel_(kernel), timer_(std::move(timer)) {}

  std::optional<LaunchShape> prepare(const BufferPointers& pointers) override {
    return kernel_.launch({.load_only = true}, pointers);
  }

  RunReport run(const BufferPointers& pointers, const RunOptions& options) override {
    return {timer_([&](const LaunchStream& queue) { kernel_.launch(queue, pointers); }, options)};
  }

 private:
  const KernelVersion& kernel_;
  Timer timer_;
};

}  // namespace gridrun
