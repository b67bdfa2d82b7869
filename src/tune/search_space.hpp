// The points that one search may visit, and an order to draw them in that needs no list of them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

namespace gridrun {

// A point's number. The last axis varies fastest, as in a sweep.
using Point = std::uint64_t;

struct SearchSpace {
  std::vector<std::uint64_t> axes;           // the number of values along each
  std::function<bool(Point)> allows;         // `where`
  std::optional<std::vector<Point>> listed;  // sorted; if given, there are no others

  // Before `allows`.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Point at(std::uint64_t place) const { return listed ? (*listed)[place] : place; }
  [[nodiscard]] bool has(Point point) const;
  // The first that it has from `point` on.
  [[nodiscard]] std::optional<Point> first_from(Point point) const;

  // Its place along each axis.
  [[nodiscard]] std::vector<std::uint64_t> coordinates(Point point) const;
  // Those that differ from it along one axis, and not far along it.
  [[nodiscard]] std::vector<Point> neighbours(Point point) const;
};

// A space's points in an order that depends on the seed alone, on any machine.
class ShuffledPoints {
 public:
  ShuffledPoints(const SearchSpace& space, std::uint64_t seed) : space_(space), random_(seed) {}

  // The first `count`, or all that there are. It looks at no more than a million.
  const std::vector<Point>& at_least(std::size_t count);
  [[nodiscard]] bool has_drawn_all() const { return draws_ == space_.size(); }

 private:
  const SearchSpace& space_;
  std::mt19937_64 random_;
  std::uint64_t draws_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> moved_;  // the shuffle's swaps so far
  std::vector<Point> drawn_;
};

}  // namespace gridrun
