// The ways in which a product can be computed, and the cost model that picks one. They all give
// the same bits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/launch_shape.hpp"
#include "kernels/launch_stream.hpp"
#include "kernels/matmul/product.hpp"

namespace gridrun::matmul {

struct Plan;

// What one block needs for a tile when its operands arrive in time, as measured on an H100.
struct TileCost {
  double step_ns = 0;
  double tile_ns = 0;  // besides its steps
};

// How far a kernel's blocks can work together.
enum class Cooperation : std::uint8_t { none, last_round, last_round_and_clusters };

// A kernel for one size of tile. It needs rows of a and b that start on 16-byte boundaries, and
// sizes for which suits_tiles() holds.
struct TileKernel {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;  // of one step
  TileCost cost;
  Cooperation cooperation = Cooperation::none;
  unsigned shared_bytes = 0;
  // `handover` has handover_bytes(), holding anything.
  LaunchShape (*launch)(LaunchStream, const Product&, const Plan&, void* handover) = nullptr;
  bool stores_by_rows = false;  // see row_writer.cuh
};

using TileKernels = std::span<const TileKernel>;

struct Plan {
  const TileKernel* kernel = nullptr;
  // Blocks on neighbouring tiles may form a cluster, and load their common input once for all.
  unsigned blocks_down = 1;
  unsigned blocks_across = 1;
  bool shares_last_round = false;  // see schedule.hpp

  [[nodiscard]] unsigned cluster_blocks() const { return blocks_down * blocks_across; }
  [[nodiscard]] unsigned cluster_m() const { return kernel->m * blocks_down; }
  [[nodiscard]] unsigned cluster_n() const { return kernel->n * blocks_across; }
};

// All that suit `product`, on a GPU that gives a block up to `shared_bytes`.
std::vector<Plan> possible_plans(const Product& product, TileKernels kernels,
                                 unsigned shared_bytes);

// The one that the model expects to take the least time.
Plan fastest_plan(const Product& product, std::span<const Plan> plans);

// How many clusters the GPU runs at once.
unsigned resident_clusters(const Product& product, const Plan& plan);

// The memory through which sums pass in a shared last round: for each block, flags and a tile.
inline constexpr unsigned handover_flag_bytes = 256;
std::uint64_t handover_bytes(const Product& product, const Plan& plan);

}  // namespace gridrun::matmul
