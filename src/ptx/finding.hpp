// What the interpreter's checks report.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridrun::ptx {

// The errors come first, the gravest leading. The rest are warnings: well-known code that works
// does each of them.
enum class FindingKind : std::uint8_t {
  out_of_bounds,
  fault,
  deadlock,
  race,
  uninitialized,
  same_value,
  same_store,
  unused_read,
  volatile_race,
  missing_acquire,
  barrier_after_exit,
  leak,
  read_before_cas,
};

inline std::string_view name_of(FindingKind kind) {
  static constexpr std::array<std::string_view, 13> names{
      "out_of_bounds",      "fault",      "deadlock",       "race",          "uninitialized",
      "same_value",         "same_store", "unused_read",    "volatile_race", "missing_acquire",
      "barrier_after_exit", "leak",       "read_before_cas"};
  return names.at(static_cast<std::size_t>(kind));
}

constexpr bool is_error(FindingKind kind) { return kind <= FindingKind::uninitialized; }

// One side of a finding. A finding about a runtime call has no file.
struct Party {
  std::string file;
  int line = 0;
  std::string action;  // "thread 35 reads"
};

struct Finding {
  FindingKind kind;
  std::string message;
  Party at;
  std::optional<Party> other;
};

// Adds a finding unless one of its kind is already there for the same lines. The gravest stay
// first.
void add_once(std::vector<Finding>& findings, Finding finding);

}  // namespace gridrun::ptx
