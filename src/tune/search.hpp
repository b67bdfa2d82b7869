// Chooses the points that a search tries. Each choice follows from the seed and the earlier trials
// alone, so a search that is taken up again goes on as it would have.
#pragma once

#include <span>
#include <unordered_set>

#include "tune/search_space.hpp"
#include "tune/speed_model.hpp"

namespace gridrun {

struct Trial {
  Point point = 0;
  std::optional<double> milliseconds;  // only if it passed, and was timed
};

class Search {
 public:
  // With no budget, it tries every point in the sweep's order.
  Search(SearchSpace space, std::uint64_t seed, std::optional<std::uint64_t> budget);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  // The point to try after these, or nothing if all have been tried. They are in their order, and
  // start with those of the last call.
  std::optional<Point> next(std::span<const Trial> trials);
  // A choice ignores the times of this many trials before it, so that they can compile side by
  // side.
  [[nodiscard]] std::size_t trials_ahead() const { return trials_ahead_; }
  [[nodiscard]] bool tries_all() const { return tries_all_; }

 private:
  struct Scored {
    std::vector<Place> places;
    std::vector<double> scores;
  };

  [[nodiscard]] std::span<const Trial> with_known_times(std::span<const Trial> trials) const;
  [[nodiscard]] Place place_of(Point point) const;
  [[nodiscard]] Scored score(std::span<const Trial> known) const;
  std::optional<Point> first_untried();
  std::vector<Point> candidates(std::span<const Trial> trials, std::size_t drawn);
  const std::vector<double>& weights_after(std::span<const Trial> known);

  SearchSpace space_;
  ShuffledPoints shuffled_;
  bool tries_all_;
  std::size_t trials_ahead_;
  std::unordered_set<Point> tried_;
  Point all_tried_below_ = 0;
  std::vector<double> weights_;
  std::size_t fitted_to_ = 0;  // how many trials
};

}  // namespace gridrun
