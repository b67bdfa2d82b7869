// Which worker (a block, or a cluster of blocks) computes which steps of which tiles.
//
// Tiles are dealt out in rounds. Where the last round would leave workers idle, it can be shared:
// the steps of the last two rounds are laid end to end and cut into equal shares. A worker goes
// through its share backwards, so it first starts a tile and hands the sums over to the next
// worker, and last resumes the tile that the worker before it started. Each sum is thus still one
// chain in rising k, with the same bits, and no worker waits for more than another's first piece.
#pragma once

#include <cstdint>

#include "kernels/matmul/product.hpp"
#include "kernels/matmul/tile_order.hpp"

namespace gridrun::matmul {

// Consecutive steps of k for one tile.
struct Work {
  TilePosition tile;
  unsigned first_step = 0;
  unsigned steps = 0;
  bool resumes = false;     // from the sums of the worker before
  bool hands_over = false;  // its sums to the next worker, in place of storing them
};

// The steps of `step_k` that a whole tile takes in its range of k.
GRIDRUN_HOST_DEVICE inline Work whole_tile(const KRanges& ranges, TilePosition tile,
                                           unsigned step_k) {
  const auto first = static_cast<unsigned>(ranges.begin(tile.range));
  const auto end = static_cast<unsigned>(ranges.end(tile.range));
  return {tile, first / step_k, (end - first + step_k - 1) / step_k};
}

class Schedule {
 public:
  // Sharing needs a share to be longer than a tile, and the count of steps to fit a Divisor.
  static bool can_share(const Product& product, std::uint64_t tiles, unsigned workers) {
    return product.ranges.count() == 1 && tiles > workers && tiles % workers != 0 &&
           product.k() * workers < std::uint64_t{1} << 30;
  }

  Schedule(const Product& product, const TileOrder& tiles, unsigned step_k, unsigned most_workers,
           bool shares_last_round)
      : tiles_(tiles),
        ranges_(product.ranges),
        tile_steps_(static_cast<unsigned>(ceil_div(product.k(), step_k))),
        // More workers than these would save no round, and only spread each over more of a and b.
        workers_(shares_last_round ? most_workers
                                   : static_cast<unsigned>(ceil_div(
                                         tiles.count(), ceil_div(tiles.count(), most_workers)))),
        dealt_tiles_(shares_last_round ? ((tiles.count() / workers_) - 1) * workers_
                                       : tiles.count()),
        shared_steps_((tiles.count() - dealt_tiles_) * tile_steps_.value()),
        share_(static_cast<unsigned>(ceil_div(shared_steps_, workers_))) {}

  [[nodiscard]] unsigned workers() const { return workers_; }

  [[nodiscard]] GRIDRUN_HOST_DEVICE bool shares_last_round() const { return shared_steps_ > 0; }

  // Calls `visit(work)` for all that `worker` has to do, in order.
  template <unsigned StepK, class Visit>
  GRIDRUN_HOST_DEVICE void for_each_work(unsigned worker, const Visit& visit) const {
    const unsigned begin = worker * share_;
    unsigned end = begin + share_ < shared_steps_ ? begin + share_ : shared_steps_;
    unsigned index = worker;
    while (index < dealt_tiles_ || begin < end) {
      const bool dealt = index < dealt_tiles_;
      const unsigned shared_tile = tile_steps_.quotient(end - 1);
      Work work = whole_tile(ranges_, tiles_[dealt ? index : dealt_tiles_ + shared_tile], StepK);
      if (dealt) {
        index += workers_;
      } else {
        const unsigned tile_begin = shared_tile * work.steps;
        work.resumes = begin > tile_begin;
        work.hands_over = end < tile_begin + work.steps;
        work.first_step = work.resumes ? begin - tile_begin : 0;
        work.steps = end - tile_begin - work.first_step;
        end -= work.steps;
      }
      visit(work);
    }
  }

 private:
  TileOrder tiles_;
  KRanges ranges_;
  Divisor tile_steps_;
  unsigned workers_;
  unsigned dealt_tiles_;
  unsigned shared_steps_;
  unsigned share_;
};

}  // namespace gridrun::matmul
