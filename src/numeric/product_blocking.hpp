// How the CPU matrix product is cut up for the caches and the threads.
//
// It goes in stages, each a box of (rows, columns, depth) whose operands are packed once for all
// threads. A task multiplies some of a stage's rows by a few of its columns, one slice of depth at
// a time: that slice of b stays in L2 while the panels of a stream past it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "numeric/product_packing.hpp"

namespace gridrun::blocked_product {

struct Box {
  Range rows;
  Range columns;
  Range depth;
};

struct Blocking {
  Blocking(const Box& product, std::size_t tile_rows, std::size_t tile_columns,
           std::size_t element_size);

  [[nodiscard]] std::uint64_t stage_count() const;
  // Stages that share elements of c follow each other, in rising k.
  [[nodiscard]] Box stage(std::uint64_t index) const;

  Box whole;
  bool threaded;
  std::uint64_t slice_depth;
  // Rows and columns come in whole tiles, and a stage's depth in whole slices.
  std::uint64_t stage_rows;
  std::uint64_t stage_columns;
  std::uint64_t stage_depth;
  std::uint64_t task_rows;
  std::uint64_t task_columns;
  // What one packing task takes: rows of a or columns of b, over some depth.
  std::uint64_t pack_rows;
  std::uint64_t pack_columns;
  std::uint64_t pack_a_depth;
  std::uint64_t pack_b_depth;
};

}  // namespace gridrun::blocked_product
