#include "ptx/check/flags.hpp"

#include <algorithm>

namespace gridrun::ptx {

const Clock* Flags::find(Address address) const {
  const auto row = rows_.find(address / row_bytes);
  if (row == rows_.end()) return nullptr;
  for (const Entry& entry : row->second) {
    if ((entry.places & place_of(address)) != 0) return &entry.clock;
  }
  return nullptr;
}

void Flags::join(Address address, const Clock& released) {
  const std::uint64_t place = place_of(address);
  std::vector<Entry>& row = rows_[address / row_bytes];
  auto entry = std::ranges::find_if(row, [&](const Entry& it) { return (it.places & place) != 0; });
  const Clock nothing;
  const Clock& before = entry == row.end() ? nothing : entry->clock;
  if (!before.is(last_.before) || !released.is(last_.released)) {
    last_ = {before, released, before};
    last_.after.join(released);
  }
  if (entry != row.end()) {
    entry->places &= ~place;
    if (entry->places == 0) row.erase(entry);
  }
  entry = std::ranges::find_if(row, [&](const Entry& it) { return it.clock.is(last_.after); });
  if (entry == row.end()) {
    row.push_back({place, last_.after});
  } else {
    entry->places |= place;
  }
}

}  // namespace gridrun::ptx
