#include "tune/search.hpp"

#include <gmock/gmock.h>

#include <set>

namespace gridrun {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

SearchSpace whole_space(std::vector<std::uint64_t> axes) {
  return {std::move(axes), [](Point) { return true; }};
}

// Fastest at 3 along every axis.
double bowl_time(const SearchSpace& space, Point point) {
  double time = 1;
  for (const std::uint64_t place : space.coordinates(point)) {
    time += std::abs(static_cast<double>(place) - 3);
  }
  return time;
}

std::vector<Point> points_tried(const SearchSpace& space, std::uint64_t seed, std::size_t budget,
                                bool tries_all = false) {
  Search search(space, seed, tries_all ? std::nullopt : std::optional(budget));
  std::vector<Trial> trials;
  std::vector<Point> points;
  while (const auto point = trials.size() < budget ? search.next(trials) : std::nullopt) {
    trials.push_back({*point, bowl_time(space, *point)});
    points.push_back(*point);
  }
  return points;
}

TEST(Search, TriesEveryAllowedPointOnceAndThenEnds) {
  const SearchSpace space{{4, 5, 2}, [](Point point) { return point % 3 != 0; }};
  const std::vector<Point> points = points_tried(space, 1, 1000);
  EXPECT_EQ(points.size(), 26U);
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), 26U);
  EXPECT_TRUE(std::ranges::all_of(points, space.allows));
}

TEST(Search, KeepsToListedPoints) {
  const SearchSpace space{
      {1000, 1000, 1000}, [](Point p) { return p != 8; }, {{5, 8, 999'999'999}}};
  EXPECT_THAT(points_tried(space, 1, 10), UnorderedElementsAre(5, 999'999'999));
  EXPECT_THAT(points_tried(space, 1, 10, true), ElementsAre(5, 999'999'999));
}

TEST(Search, LooksAtFewPointsOfAHugeSpaceToStart) {
  std::size_t looks = 0;
  const SearchSpace space{{1000, 1000, 1000}, [&](Point) { return ++looks > 0; }};
  EXPECT_EQ(points_tried(space, 1, 8).size(), 8U);
  EXPECT_EQ(looks, 8U);
}

TEST(Search, FindsTheBestOfABowlInAFewOfItsPoints) {
  const SearchSpace space = whole_space({8, 8, 8});
  EXPECT_THAT(points_tried(space, 1, 60), testing::Contains((3 * 64) + (3 * 8) + 3));
}

TEST(Search, ChoosesTheSameAfterAnyRestartAndIgnoresTheLatestTimes) {
  const SearchSpace space = whole_space({6, 6, 5});
  for (const auto& [budget, ignored] : {std::pair(36U, 7U), {66U, 11U}}) {
    const std::vector<Point> points = points_tried(space, 5, budget);
    EXPECT_NE(points, points_tried(space, 6, budget));
    for (std::size_t done = 0; done < points.size(); ++done) {
      std::vector<Trial> trials(done);
      for (std::size_t i = 0; i < done; ++i) {
        trials[i] = {points[i], i + ignored < done ? bowl_time(space, points[i]) : 1e-3};
      }
      EXPECT_EQ(Search(space, 5, budget).next(trials), points[done]) << done;
    }
  }
}

TEST(Search, GoesOnWhenAllTimesAreEqualOrZero) {
  for (const double time : {0.0, 2.0}) {
    Search search(whole_space({5, 4}), 1, 20);
    std::vector<Trial> trials;
    std::set<Point> points;
    while (const std::optional<Point> point = search.next(trials)) {
      trials.push_back({*point, time});
      ASSERT_TRUE(points.insert(*point).second);
    }
    EXPECT_EQ(points.size(), 20U);
  }
}

}  // namespace
}  // namespace gridrun
