#include "device/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/blocking_call.hpp"
#include "base/error.hpp"
#include "base/system_files.hpp"

namespace gridrun {
namespace {

void* open_driver() {
  const BlockingCall call(BlockingStep::starting);
  return dlopen("libcuda.so.1", RTLD_LAZY);
}

std::string driver_for(int cuda_major) {
  if (cuda_major == 12) return "driver 525 or later";
  if (cuda_major == 13) return "driver 580 or later";
  return fmt::format("a driver for CUDA {}", cuda_major);
}

// A driver runs the machine code of every toolkit up to the last of its own major version.
void require_driver(const Driver& driver, std::string_view toolkit, std::string_view what,
                    std::string_view other_remedy) {
  const auto major = static_cast<int>(leading_number(toolkit).value_or(0));
  if (driver.cuda == 0 || driver.cuda / 1000 >= major) return;
  throw MachineFailure(fmt::format(
      "the NVIDIA driver {} is too old for {} CUDA {}. Install {}, {}or pass --device cpu",
      driver.text(), what, toolkit, driver_for(major), other_remedy));
}

}  // namespace

std::string Driver::text() const {
  return fmt::format("{}{}(CUDA {}.{})", release, release.empty() ? "" : " ", cuda / 1000,
                     cuda % 1000 / 10);
}

void Driver::require_for_gridrun(std::string_view toolkit) const {
  require_driver(
      *this, toolkit, "this gridrun, which was built with",
      cuda >= 12000 ? "use gridrun's portable tarball, which is built with CUDA 12, " : "");
}

void Driver::require_for_nvcc(std::string_view toolkit) const {
  require_driver(*this, toolkit, "your own code, whose nvcc is from",
                 fmt::format("put an nvcc of CUDA {} first in PATH, ", cuda / 1000));
}

bool has_nvidia_driver() { return open_driver() != nullptr; }

Driver installed_driver() {
  Driver driver{labelled_text("/sys/module/nvidia/version")};
  void* const library = open_driver();
  void* const ask = library ? dlsym(library, "cuDriverGetVersion") : nullptr;
  if (ask) reinterpret_cast<int (*)(int*)>(ask)(&driver.cuda);
  return driver;
}

}  // namespace gridrun
