// What has been released through each address, by the atomic and volatile stores to it.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ptx/addresses.hpp"
#include "ptx/check/clock.hpp"

namespace gridrun::ptx {

// Neighbours that carry the same clock share one entry, or a flag for each element of an array
// would take twenty times the array's memory.
class Flags {
 public:
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] const Clock* find(Address address) const;  // null if nothing has been released
  [[nodiscard]] bool contains(Address address) const { return find(address) != nullptr; }
  void join(Address address, const Clock& released);

 private:
  static constexpr Address row_bytes = 64;
  struct Entry {
    std::uint64_t places;  // a bit for each byte of the row
    Clock clock;
  };
  struct Join {
    Clock before;
    Clock released;
    Clock after;
  };

  static std::uint64_t place_of(Address address) {
    return std::uint64_t{1} << (address % row_bytes);
  }

  std::unordered_map<Address, std::vector<Entry>> rows_;
  Join last_;  // so that a warp's lanes end with one clock, and not each with an equal one
};

}  // namespace gridrun::ptx
