// The reads that races were found on, so that a second run can see whether their values are used.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>

#include "ptx/check/races.hpp"

namespace gridrun::ptx {

// Only two readers of a word are remembered, so this goes by the word: all who read it there count.
class RacyReads {
 public:
  [[nodiscard]] bool empty() const { return sites_.empty(); }
  [[nodiscard]] bool has(const Site& site) const { return sites_.contains(site.number); }

  // One of `read` and `write` is the access that this lane of `span` makes.
  void add(const Span& span, unsigned lane, const Site& read_site, const Event& read,
           const Event& write);
  [[nodiscard]] LaneMask lanes_of(const Span& span, const Warp& warp) const;

 private:
  using Key = std::tuple<std::uint32_t, Address, std::uint64_t, std::uint64_t>;

  static Key key_of(const Span& span, std::uint64_t offset, const Site& site, const Event& read);

  std::set<std::uint32_t> sites_;
  std::map<Key, Event> writers_;
};

}  // namespace gridrun::ptx
