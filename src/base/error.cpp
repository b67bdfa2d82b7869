#include "base/error.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace gridrun {

std::string_view name_of(Reason reason) {
  constexpr std::array<std::string_view, 10> names = {
      "mismatch", "unwritten", "out_of_bounds", "input_modified", "unstable",
      "fault",    "timeout",   "launch",        "compile",        "memory"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string errno_message(std::string_view action, std::string_view path) {
  const int code = errno;
  return fmt::format("{} '{}': {}", action, path, std::generic_category().message(code));
}

}  // namespace gridrun
