#include "ptx/region.hpp"

#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <utility>

namespace gridrun::ptx {

void Region::note_if_all_set() {
  if (all_set) return;
  static constexpr std::uint64_t eight_set = 0x0101010101010101;
  while (set_prefix + 8 <= size && std::memcmp(states + set_prefix, &eight_set, 8) == 0) {
    set_prefix += 8;
  }
  while (set_prefix < size && states[set_prefix] == is_set) ++set_prefix;
  all_set = set_prefix == size;
}

void Region::allow_unset() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (all_set) std::memset(states, is_set, size);
  set_prefix = 0;
  all_set = false;
}

std::string Region::element_name(std::int64_t offset, unsigned access_size) const {
  const std::int64_t unit = element_size != 0 ? element_size : access_size;
  if (offset == 0 && std::cmp_equal(size, unit)) return name;
  return fmt::format("{}[{}]", name, (offset / unit) - (offset % unit < 0 ? 1 : 0));
}

}  // namespace gridrun::ptx
