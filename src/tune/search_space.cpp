#include "tune/search_space.hpp"

#include <algorithm>
#include <numeric>

namespace gridrun {

std::uint64_t SearchSpace::size() const {
  if (listed) return listed->size();
  return std::reduce(axes.begin(), axes.end(), std::uint64_t{1}, std::multiplies());
}

bool SearchSpace::has(Point point) const {
  return (listed ? std::ranges::binary_search(*listed, point) : point < size()) && allows(point);
}

std::optional<Point> SearchSpace::first_from(Point point) const {
  const std::uint64_t end = size();
  std::uint64_t place = listed ? std::ranges::lower_bound(*listed, point) - listed->begin() : point;
  while (place < end && !allows(at(place))) ++place;
  return place < end ? std::optional(at(place)) : std::nullopt;
}

std::vector<std::uint64_t> SearchSpace::coordinates(Point point) const {
  std::vector<std::uint64_t> places(axes.size());
  for (std::size_t axis = axes.size(); axis-- > 0; point /= axes[axis]) {
    places[axis] = point % axes[axis];
  }
  return places;
}

std::vector<Point> SearchSpace::neighbours(Point point) const {
  constexpr std::uint64_t reach = 16;
  const std::vector<std::uint64_t> places = coordinates(point);
  std::vector<Point> near;
  std::uint64_t stride = 1;
  for (std::size_t axis = axes.size(); axis-- > 0; stride *= axes[axis]) {
    const std::uint64_t own = places[axis];
    const std::uint64_t end = std::min(own + reach + 1, axes[axis]);
    for (std::uint64_t place = own - std::min(own, reach); place < end; ++place) {
      const Point other = point - (own * stride) + (place * stride);
      if (place != own && has(other)) near.push_back(other);
    }
  }
  return near;
}

// Fisher and Yates's shuffle. The standard's distributions differ between libraries, so it has
// none.
const std::vector<Point>& ShuffledPoints::at_least(std::size_t count) {
  constexpr std::uint64_t most_draws = 1'000'000;
  const std::uint64_t size = space_.size();
  const auto held_at = [&](std::uint64_t place) {
    const auto found = moved_.find(place);
    return found == moved_.end() ? place : found->second;
  };
  for (; drawn_.size() < count && draws_ < std::min(size, most_draws); ++draws_) {
    const std::uint64_t place = draws_ + (random_() % (size - draws_));
    const Point point = space_.at(held_at(place));
    const std::uint64_t displaced = held_at(draws_);
    moved_[place] = displaced;
    moved_.erase(draws_);
    if (space_.allows(point)) drawn_.push_back(point);
  }
  return drawn_;
}

}  // namespace gridrun
