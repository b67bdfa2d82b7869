// The order in which the tiles of c are computed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/matmul/product.hpp"

namespace gridrun::matmul {

// Divides numbers below 2^31 by a multiplication. A GPU has no integer divider, and a few divisions
// in a row delay a small product's first load noticeably.
class Divisor {
 public:
  explicit Divisor(unsigned value)
      : value_(value),
        shift_(31 + static_cast<unsigned>(std::bit_width(value - 1))),
        factor_(static_cast<unsigned>(ceil_div(std::uint64_t{1} << shift_, value))) {}

  [[nodiscard]] GRIDRUN_HOST_DEVICE unsigned value() const { return value_; }

  [[nodiscard]] GRIDRUN_HOST_DEVICE unsigned quotient(unsigned number) const {
    return static_cast<unsigned>(std::uint64_t{number} * factor_ >> shift_);
  }

  [[nodiscard]] GRIDRUN_HOST_DEVICE unsigned remainder(unsigned number) const {
    return number - (quotient(number) * value_);
  }

 private:
  unsigned value_;
  unsigned shift_;
  unsigned factor_;
};

struct TilePosition {
  std::uint64_t row = 0;
  std::uint64_t column = 0;
  unsigned range = 0;  // of k

  [[nodiscard]] GRIDRUN_HOST_DEVICE TilePosition moved(unsigned down, unsigned across) const {
    return {row + down, column + across, range};
  }
};

// Numbers the tiles down bands of a few tile rows, so that those in flight together form a rough
// square and share their inputs in L2, and one range of k after another. 2^31 tiles would not fit
// in any GPU's memory.
class TileOrder {
 public:
  TileOrder(const Product& product, unsigned height, unsigned width)
      : height_(height),
        width_(width),
        rows_(static_cast<unsigned>(ceil_div(product.m(), height))),
        columns_(static_cast<unsigned>(ceil_div(product.n(), width))),
        ranges_(static_cast<unsigned>(product.ranges.count())),
        range_tiles_(rows_ * columns_),
        band_rows_(std::min(rows_, band_height / height)),
        last_band_rows_(band_rows_.remainder(rows_ - 1) + 1),
        band_tiles_(band_rows_.value() * columns_) {}

  [[nodiscard]] GRIDRUN_HOST_DEVICE unsigned count() const {
    return range_tiles_.value() * ranges_;
  }

  // Where tile `index` starts.
  GRIDRUN_HOST_DEVICE TilePosition operator[](unsigned index) const {
    const unsigned in_range = range_tiles_.remainder(index);
    const unsigned band = band_tiles_.quotient(in_range);
    const unsigned in_band = band_tiles_.remainder(in_range);
    const unsigned first_row = band * band_rows_.value();
    const Divisor rows = first_row + band_rows_.value() < rows_ ? band_rows_ : last_band_rows_;
    // Odd bands run backwards, and so start on the columns of b that are still cached.
    const unsigned along = rows.quotient(in_band);
    const unsigned column = band % 2 == 0 ? along : columns_ - 1 - along;
    return {std::uint64_t{first_row + rows.remainder(in_band)} * height_,
            std::uint64_t{column} * width_, range_tiles_.quotient(index)};
  }

 private:
  static constexpr unsigned band_height = 2048;
  unsigned height_;
  unsigned width_;
  unsigned rows_;
  unsigned columns_;
  unsigned ranges_;
  Divisor range_tiles_;
  Divisor band_rows_;
  Divisor last_band_rows_;
  Divisor band_tiles_;
};

}  // namespace gridrun::matmul
