#include "base/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/text.hpp"

namespace gridrun {

namespace {

constexpr auto reason_names = words(
    "mismatch", "unwritten", "out_of_bounds", "input_modified", "unstable", "fault", "timeout",
    "launch", "compile", "memory", "exit", "limit", "race", "uninitialized", "deadlock", "unknown");
static_assert(reason_names.size() == static_cast<std::size_t>(Reason::unknown) + 1);

}  // namespace

std::string_view name_of(Reason reason) {
  return reason_names.at(static_cast<std::size_t>(reason));
}

Reason parse_reason(std::string_view name) {
  const auto* const found = std::find(reason_names.begin(), reason_names.end() - 1, name);
  return static_cast<Reason>(found - reason_names.begin());
}

std::string errno_message(std::string_view action, std::string_view path) {
  const int code = errno;
  return fmt::format("{} '{}': {}", action, path, std::generic_category().message(code));
}

}  // namespace gridrun
