#include "execute/loaded_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "execute/emulation.hpp"

namespace gridrun {

namespace {

std::optional<double> launch_once(LoadedCase& loaded, std::optional<Poison> poison,
                                  const RunOptions& options) {
  if (loaded.program.is_emulated()) {
    loaded.buffers.reset_outputs(poison, loaded.stream());
    const auto run = [&] {
      return run_emulated(loaded.spec, loaded.program, loaded.buffers.pointers(), loaded.worker,
                          loaded.findings);
    };
    return loaded.clock.during(Stage::kernel, run).milliseconds;
  }
  // The supervisor's clock also counts what is queued before the kernel, so it is given longer.
  constexpr double grace_seconds = 0.5;
  constexpr double slowest_fill_bytes_per_second = 2e10;
  double bytes = 0;
  for (const GuardedArray& array : loaded.buffers.arrays()) {
    bytes += static_cast<double>(array.bytes());
  }
  loaded.buffers.reset_outputs(poison, loaded.stream());
  const ScopedDeadline deadline(loaded.worker, Activity::kernel,
                                loaded.spec.options.timeout_seconds,
                                grace_seconds + (bytes / slowest_fill_bytes_per_second));
  const auto run = [&] { return loaded.program.run(loaded.buffers.pointers(), options); };
  return loaded.clock.during(Stage::kernel, run).milliseconds;
}

}  // namespace

std::optional<double> launch(LoadedCase& loaded, std::optional<Poison> poison,
                             const RunOptions& options) {
  const double timeout = loaded.spec.options.timeout_seconds;
  std::optional<double> milliseconds;
  // A launch is late also if its process was suspended meanwhile, so it gets a second try.
  for (int tries = 0; tries < 2; ++tries) {
    milliseconds = launch_once(loaded, poison, options);
    if (milliseconds.value_or(0) / 1e3 <= timeout) return milliseconds;
  }
  throw CaseFailure(Reason::timeout, fmt::format("the launch took {}, past its timeout of {}",
                                                 format_seconds(milliseconds.value_or(0) / 1e3),
                                                 format_seconds(timeout)));
}

std::optional<double> launch_for_checking(LoadedCase& loaded, Poison poison, SharedMemory shared) {
  if (loaded.spec.options.rules < 2) return launch(loaded, poison);
  loaded.buffers.poison_workspace(loaded.stream());
  return launch(loaded, poison, {.shared = shared});
}

bool is_repeatable(const Case& spec) {
  return spec.options.rules >= 2 ? spec.program.repeatable : spec.program.portable;
}

std::uint64_t fetch_bits(const LoadedCase& loaded, const std::byte* array, Dtype dtype,
                         std::uint64_t index) {
  const std::size_t size = size_of(dtype);
  std::uint64_t bits = 0;
  std::memcpy(&bits, loaded.stream().fetch(array + (index * size), size).data(), size);
  return bits;
}

}  // namespace gridrun
