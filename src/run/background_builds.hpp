// Compiles variants on other threads, into the cache where a worker will find them.
#pragma once

#include <future>
#include <map>

#include "compile/kernel_cache.hpp"

namespace gridrun {

// Its destructor waits for the builds that have started.
class BackgroundBuilds {
 public:
  // The build, once it has ended. Until then, asking starts it if a core is free. Throws
  // MachineFailure.
  std::shared_ptr<const CompiledKernel> ask(const KernelVariant& variant, int architecture);
  // Whether one may end at any moment, which no descriptor will tell.
  [[nodiscard]] bool is_busy() const;

 private:
  using Build = std::shared_future<std::shared_ptr<const CompiledKernel>>;

  std::map<std::pair<KernelVariant, int>, Build> builds_;
  std::vector<Build> running_;
};

}  // namespace gridrun
