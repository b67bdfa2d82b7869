// Loads PTX and briefly runs each kernel. The text may be refused with a PtxError, and a kernel may
// fail its checks. Anything else that ends the program is a finding.

#include <algorithm>
#include <cstring>

#include "ptx/launch.hpp"
#include "ptx/module.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::uint64_t buffer_bytes = 1 << 16;

// Every parameter of 8 bytes points to a buffer of its own, and the others are small numbers.
void run_briefly(const Kernel& kernel, Memory& memory) {
  Launch launch{{{2}, {40}, 256}, std::vector<std::byte>(kernel.parameter_bytes)};
  for (const auto& [offset, size] : kernel.parameters) {
    std::uint64_t value = 37;
    if (size == sizeof value) {
      Allocation& buffer = memory.allocate("buffer", buffer_bytes, Owner::runtime);
      buffer.mark_set(0, buffer_bytes / 2);
      value = buffer.address;
    }
    if (size > 0)
      std::memcpy(&launch.parameters[offset], &value, std::min<std::size_t>(size, sizeof value));
  }
  launch.watcher.carry_on = [](const Progress&) { return false; };
  if (!why_not_launch(kernel, launch)) run(kernel, launch, memory);
}

void load_and_run(const std::string& text) {
  Memory memory;
  Module module(text, "fuzz.ptx", memory);
  for (const syntax::Function& function : module.syntax().functions) {
    const Kernel* kernel = module.find_kernel(function.name);
    if (kernel && kernel->parameters.size() <= 16) run_briefly(*kernel, memory);
  }
}

}  // namespace
}  // namespace gridrun::ptx

// A variable of gigabytes is legal, and must not look like a failure.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "allocator_may_return_null=1:max_allocation_size_mb=256";
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    gridrun::ptx::load_and_run(std::string(data, size));
  } catch (const gridrun::ptx::PtxError&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 0;
}
