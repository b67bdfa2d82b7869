// The parts of the tuned matmul that are plain C++, and need no GPU.

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "kernels/matmul/plan.hpp"
#include "kernels/matmul/schedule.hpp"
#include "kernels/split_k.hpp"

namespace gridrun::matmul {
namespace {

Product product_of_size(std::uint64_t m, std::uint64_t n, std::uint64_t k,
                        std::uint64_t split_k = 1) {
  return {.dtype = Dtype::bf16,
          .a = {nullptr, m, k, k},
          .b = {nullptr, k, n, n},
          .ranges = KRanges(k, split_k),
          .multiprocessors = 132,
          .clusters_of_four = 30};
}

std::vector<std::uint64_t> range_limits(std::uint64_t k, std::uint64_t split_k) {
  const KRanges ranges(k, split_k);
  std::vector<std::uint64_t> limits = {ranges.begin(0)};
  for (std::uint64_t i = 0; i < ranges.count(); ++i) limits.push_back(ranges.end(i));
  return limits;
}

TEST(KRanges, AreWholeUnitsWithTheLongerOnesFirst) {
  using Limits = std::vector<std::uint64_t>;
  EXPECT_EQ(range_limits(1000, 1), (Limits{0, 1000}));
  EXPECT_EQ(range_limits(1000, 3), (Limits{0, 384, 768, 1000}));
  EXPECT_EQ(range_limits(640, 4), (Limits{0, 256, 384, 512, 640}));
  EXPECT_EQ(range_limits(130, 7), (Limits{0, 128, 130}));
  EXPECT_EQ(range_limits(0, 7), (Limits{0, 0}));
}

// These decide the bits of results, so they must stay.
TEST(KRanges, AutomaticCountsArePinned) {
  EXPECT_EQ(automatic_split_k(Dtype::f32, 256, 256, 65536), 64);
  EXPECT_EQ(automatic_split_k(Dtype::f64, 256, 256, 65536), 16);
  EXPECT_EQ(automatic_split_k(Dtype::bf16, 256, 256, 65536), 8);
  EXPECT_EQ(automatic_split_k(Dtype::bf16, 16, 16, 4096), 8);
  EXPECT_EQ(automatic_split_k(Dtype::bf16, 16, 16, 2000), 1);
  EXPECT_EQ(automatic_split_k(Dtype::f32, 4096, 4096, 65536), 1);
  EXPECT_EQ(automatic_split_k(Dtype::f32, 0, 16, 65536), 1);
}

TEST(Divisor, DividesUpToTwoToThe31) {
  constexpr unsigned most = (1U << 31) - 1;
  for (const unsigned value : {1U, 2U, 3U, 7U, 132U, 65537U, (1U << 30) + 1, most}) {
    const unsigned last_multiple = most / value * value;
    for (const unsigned number : {0U, value - 1, value, last_multiple - 1, last_multiple, most}) {
      EXPECT_EQ(Divisor(value).quotient(number), number / value) << number << " / " << value;
      EXPECT_EQ(Divisor(value).remainder(number), number % value) << number << " % " << value;
    }
  }
}

// Plays a schedule worker by worker.
class ScheduleCheck {
 public:
  static constexpr unsigned tile = 128;
  static constexpr unsigned step_k = 64;

  ScheduleCheck(const Product& product, unsigned workers, bool shares) : product_(product) {
    const TileOrder tiles(product, tile, tile);
    const Schedule schedule(product, tiles, step_k, workers, shares);
    EXPECT_LE(schedule.workers(), workers);
    for (unsigned worker = 0; worker < schedule.workers(); ++worker) {
      unsigned steps = 0;
      schedule.for_each_work<step_k>(worker, [&](const Work& work) {
        play(worker, work);
        steps += work.steps;
      });
      most_steps_ = std::max(most_steps_, steps);
    }
    EXPECT_EQ(finished_.size(), tiles.count());
    EXPECT_TRUE(handed_.empty());
  }

  [[nodiscard]] unsigned most_steps() const { return most_steps_; }

 private:
  using Key = std::tuple<std::uint64_t, std::uint64_t, unsigned>;

  void play(unsigned worker, const Work& work) {
    const auto [row, column, range] = work.tile;
    const Key key{row, column, range};
    EXPECT_TRUE(row < product_.m() && column < product_.n() && work.steps > 0);
    if (work.resumes) {
      EXPECT_EQ(handed_[worker - 1], std::pair(key, work.first_step));
      handed_.erase(worker - 1);
    } else {
      EXPECT_EQ(work.first_step * step_k, product_.ranges.begin(range));
    }
    const unsigned end = work.first_step + work.steps;
    if (work.hands_over) {
      EXPECT_FALSE(work.resumes) << "workers would wait in a chain";
      EXPECT_TRUE(handed_.try_emplace(worker, key, end).second) << "a worker has one slot";
    } else {
      EXPECT_EQ(end, ceil_div(product_.ranges.end(range), step_k));
      EXPECT_TRUE(finished_.insert(key).second);
    }
  }

  Product product_;
  std::map<unsigned, std::pair<Key, unsigned>> handed_;  // by the worker that gave it
  std::set<Key> finished_;
  unsigned most_steps_ = 0;
};

TEST(Schedule, TakesEveryStepOfEveryTileOnceAndInOrder) {
  for (const std::uint64_t m : {1, 900, 2200, 4300}) {
    for (const std::uint64_t k : {1, 130, 1000}) {
      for (const unsigned workers : {1, 7, 30, 132}) {
        const Product product = product_of_size(m, 1100, k);
        const ScheduleCheck dealt(product, workers, false);
        const ScheduleCheck split(product_of_size(m, 1100, k, 3), workers, false);
        const std::uint64_t tiles = TileOrder(product, 128, 128).count();
        if (!Schedule::can_share(product, tiles, workers)) continue;
        EXPECT_EQ(ScheduleCheck(product, workers, true).most_steps(),
                  ceil_div(tiles * ceil_div(k, 64), workers));
      }
    }
  }
}

constexpr auto cooperative = Cooperation::last_round_and_clusters;
constexpr std::array<TileKernel, 2> large_and_small = {{
    {256, 128, 64, {530, 2000}, cooperative, 200'000},
    {16, 64, 128, {200, 300}, cooperative, 90'000},
}};

Plan plan_for(const Product& product, unsigned shared_bytes = 227'000) {
  return fastest_plan(product, possible_plans(product, large_and_small, shared_bytes));
}

TEST(Plan, SuitsTheShapeAndTheGpu) {
  EXPECT_EQ(plan_for(product_of_size(16, 8192, 8192)).kernel->m, 16);
  EXPECT_EQ(plan_for(product_of_size(8192, 8192, 8192)).kernel->m, 256);
  EXPECT_EQ(plan_for(product_of_size(8192, 8192, 8192), 99'000).kernel->m, 16);
}

TEST(Plan, SharesALastRoundThatWouldBeMostlyEmpty) {
  EXPECT_TRUE(plan_for(product_of_size(3072, 3072, 3072)).shares_last_round);
  EXPECT_FALSE(plan_for(product_of_size(2048, 2048, 2048)).shares_last_round);
  EXPECT_FALSE(plan_for(product_of_size(3072, 3072, 3072, 2)).shares_last_round);
}

}  // namespace
}  // namespace gridrun::matmul
