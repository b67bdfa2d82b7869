#include "execute/hardware_test.hpp"

#include <fmt/format.h>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "execute/timing.hpp"

namespace gridrun {
namespace {

// Every second one is the inverse of the one before, so that each bit is seen to take both values.
// A soak goes on with random ones.
WordPattern pattern_of_pass(std::uint64_t pass, std::uint64_t seed) {
  const std::uint64_t flipped = pass % 2 == 0 ? 0 : ~std::uint64_t{0};
  switch (pass / 2) {
    case 0: return {WordPattern::Kind::index, 0, flipped};
    case 1: return {WordPattern::Kind::constant, 0, flipped};
    case 2: return {WordPattern::Kind::constant, 0, flipped ^ 0x5555'5555'5555'5555U};
    default: return {WordPattern::Kind::random, seed + (pass / 2), flipped};
  }
}

struct Block {
  MemoryPlace place = MemoryPlace::device;
  Bytes bytes;
};

// The pattern is written to the first block, copied along the others, and checked in the last.
std::vector<MemoryPlace> route_of(HardwareTest::Kind kind) {
  using enum MemoryPlace;
  switch (kind) {
    case HardwareTest::Kind::to_device: return {host, device};
    case HardwareTest::Kind::to_host: return {device, host};
    case HardwareTest::Kind::within: return {device, device};
    case HardwareTest::Kind::peer: return {device, peer, device};
    default: return {device};
  }
}

// Its time is that of the first copy, or without one, of writing and checking.
PatternCheck run_pass(TestMemory& memory, std::span<const Block> route, WordPattern pattern) {
  const double writing = memory.write(route.front().place, route.front().bytes, pattern);
  std::vector<double> copying;
  for (std::size_t i = 1; i < route.size(); ++i) {
    copying.push_back(memory.copy(route[i].bytes, route[i - 1].bytes));
  }
  PatternCheck found = memory.check(route.back().place, route.back().bytes, pattern);
  found.milliseconds = copying.empty() ? writing + found.milliseconds : copying.front();
  return found;
}

Failure failure_of(const WrongWords& wrong, ConstBytes block, WordPattern pattern,
                   std::uint64_t pass) {
  const std::uint64_t offset = wrong.first * sizeof(std::uint64_t);
  return {Reason::mismatch,
          fmt::format("{} wrong in pass {} over {}.\nthe first is at address {}, {} bytes into the "
                      "block, and should hold {:#018x}\nthe bits that differ are {:#018x}",
                      counted(wrong.count, "word"), pass + 1, format_bytes(block.size()),
                      fmt::ptr(&block[offset]), offset, pattern.word(wrong.first), wrong.bits)};
}

}  // namespace

std::uint64_t bytes_to_test(const HardwareTest& test, Device& device) {
  device.memory().allocate({}, false);  // lets go of the last case's blocks
  const std::uint64_t free = device.memory().free_bytes(UINT64_MAX);
  if (test.kind == HardwareTest::Kind::memory) {
    const auto share = static_cast<std::uint64_t>(test.fraction * static_cast<double>(free));
    return std::max<std::uint64_t>(share / TestMemory::size_step, 1) * TestMemory::size_step;
  }
  if (test.bytes > free / 2) {
    throw CaseFailure(Reason::memory, fmt::format("needs two blocks of {}, and {} is free",
                                                  format_bytes(test.bytes), format_bytes(free)));
  }
  return ceil_div(test.bytes, TestMemory::size_step) * TestMemory::size_step;
}

Verification run_hardware_test(const Case& spec, std::uint64_t bytes, TestMemory& memory,
                               WorkerState& worker, CaseResult& result) {
  constexpr std::uint64_t least_passes = 8;
  const HardwareTest::Kind kind = std::get<HardwareTest>(spec.program.code).kind;
  std::vector<Block> route;
  for (const MemoryPlace place : route_of(kind)) {
    if (!route.emplace_back(Block{place, memory.allocate(place, bytes)}).bytes.empty()) continue;
    result.warnings.emplace_back("nothing was copied: no other GPU is open to this process");
    return {.mode = VerifyMode::off};
  }
  Verification verify;
  std::vector<double> times;
  for (const Stopwatch elapsed;
       !result.failure &&
       (times.size() < least_passes || elapsed.seconds() < spec.options.soak_seconds);) {
    const ScopedDeadline deadline(worker, Activity::kernel, spec.options.timeout_seconds);
    const WordPattern pattern = pattern_of_pass(times.size(), spec.seed);
    const auto [wrong, milliseconds] = run_pass(memory, route, pattern);
    if (wrong.count > 0) {
      result.failure = failure_of(wrong, route.back().bytes, pattern, times.size());
    }
    verify.mismatches = wrong.count;
    times.push_back(milliseconds);
  }
  verify.checked = bytes / sizeof(std::uint64_t);
  verify.launches = times.size();
  result.evidence.push_back({.output = std::string(name_of(kind)),
                             .reference = "pattern",
                             .margin = result.failure ? HUGE_VAL : 0});
  const TimingSummary time = result.measured.kernel_ms.emplace(summarise(std::move(times)));
  // The device's own memory is both read and written, and a link is crossed once.
  const bool is_local = kind == HardwareTest::Kind::memory || kind == HardwareTest::Kind::within;
  if (time.median > 0) {
    result.measured.rates.gb_per_s =
        (is_local ? 2e-6 : 1e-6) * static_cast<double>(bytes) / time.median;
  }
  return verify;
}

}  // namespace gridrun
