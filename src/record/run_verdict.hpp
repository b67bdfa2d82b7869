// A run's one verdict, which the terminal, the reports and the exit code all show.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gridrun {

// From the best news to the worst. RunRecord::verdict() works it out, and a comparison with a
// baseline can make it worse.
enum class RunVerdict : std::uint8_t {
  passed,
  unverified,  // nothing failed, and nothing was verified
  slower,
  failed,
  incomplete,
  running
};

constexpr std::string_view name_of(RunVerdict verdict) {
  return std::array{"passed", "unverified", "slower", "failed", "incomplete", "running"}.at(
      static_cast<std::size_t>(verdict));
}

}  // namespace gridrun
