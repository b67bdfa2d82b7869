#include "kernels/matmul/plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "kernels/matmul/repack.hpp"
#include "kernels/matmul/schedule.hpp"

namespace gridrun::matmul {
namespace {

constexpr std::uint64_t line_bytes = 128;

// Like each kernel's TileCost, these were fitted to the times of all plans on some hundreds of
// random shapes, on an H100.
namespace cost {
constexpr double own_line_ns = 0.64;      // for a block to ask for a line of a or b
constexpr double crowded_line_ns = 0.81;  // more, while all blocks ask L2 for theirs
// A row that does not start on a line touches two. By its alignment: 16, 32, 64 and 128 bytes.
constexpr std::array<double, 4> lines_per_row = {1.85, 1.35, 1.35, 1};
// Where all rows are whole lines, loads are this much cheaper, and a cluster saves nothing more.
constexpr double whole_lines_factor = 0.8;
// Unaligned stores are slow. A tile's own time grows by as much again for each of these bytes.
constexpr double unaligned_tile_bytes = 48 * 1024;
constexpr double by_rows_factor = 1.3;  // in place of that, where they pass through shared memory
// Tensor cores run at the power cap, so a load that a cluster saves still buys a little clock
// speed.
constexpr double loading_power_share = 0.025;
constexpr double cluster_ns = 170;
constexpr double handover_ns = 400;
constexpr double handover_byte_ns = 0.012;
// Blocks that share a round are at different places in k, and find less of their input in L2.
constexpr double handover_loading_factor = 0.34;
}  // namespace cost

std::uint64_t cluster_tiles(const Product& product, const Plan& plan) {
  return ceil_div(product.m(), plan.cluster_m()) * ceil_div(product.n(), plan.cluster_n()) *
         product.ranges.count();
}

double lines_per_row(const Operand& operand, Dtype dtype) {
  const int alignment = std::countr_zero(aligned_row_bytes(operand, dtype) | line_bytes);
  return cost::lines_per_row.at(alignment - 4);
}

// The lines that a block asks for in one step.
double step_lines(const Product& product, const Plan& plan) {
  const TileKernel& kernel = *plan.kernel;
  const double a_weight = lines_per_row(product.a, product.dtype);
  const double b_weight = lines_per_row(product.b, product.dtype);
  const auto m = static_cast<double>(std::min<std::uint64_t>(kernel.m, product.m()));
  const double own_m = std::min(m, 1.0 * kernel.m / plan.blocks_across);
  const double rows = a_weight == 1 && b_weight == 1
                          ? (m + kernel.n) * cost::whole_lines_factor
                          : (own_m * a_weight) + (kernel.n * b_weight / plan.blocks_down);
  return rows * static_cast<double>(kernel.k * size_of(product.dtype)) / line_bytes;
}

// Loading and multiplying overlap, but not perfectly: a little more than the longer.
double overlapped(double x, double y) { return std::sqrt(std::hypot(x * x, y * y)); }

std::uint64_t tile_bytes(const Product& product, const TileKernel& kernel) {
  return std::uint64_t{kernel.m} * kernel.n * sum_bytes(product.dtype);
}

double storing_ns(const Product& product, const TileKernel& kernel) {
  if (product.n() * size_of(product.dtype) % 16 == 0) return kernel.cost.tile_ns;
  if (kernel.stores_by_rows) return kernel.cost.tile_ns * cost::by_rows_factor;
  return kernel.cost.tile_ns *
         (1 + (static_cast<double>(tile_bytes(product, kernel)) / cost::unaligned_tile_bytes));
}

// The share of its loads that a block leaves to the rest of its cluster.
double saved_loads(const Plan& plan) {
  const double m = plan.kernel->m;
  const double n = plan.kernel->n;
  return 1 - (((m / plan.blocks_across) + (n / plan.blocks_down)) / (m + n));
}

// Leaves out what all plans pay alike: the launch, and the first read of a and b from memory.
double expected_ns(const Product& product, const Plan& plan) {
  const TileKernel& kernel = *plan.kernel;
  const auto tiles = static_cast<double>(cluster_tiles(product, plan));
  const double even_rounds = tiles / resident_clusters(product, plan);
  const double rounds = plan.shares_last_round ? even_rounds : std::ceil(even_rounds);
  const double crowding = tiles / rounds * plan.cluster_blocks() / product.multiprocessors;
  const auto steps = static_cast<double>(ceil_div(product.ranges.end(0), kernel.k));
  const double loading =
      steps * step_lines(product, plan) * (cost::own_line_ns + (cost::crowded_line_ns * crowding));
  double multiplying = steps * kernel.cost.step_ns;
  if (multiplying > loading) multiplying *= 1 - (cost::loading_power_share * saved_loads(plan));
  const double handover =
      cost::handover_ns + (cost::handover_loading_factor * loading) +
      (cost::handover_byte_ns * static_cast<double>(tile_bytes(product, kernel)));
  return (rounds * (overlapped(loading, multiplying) + storing_ns(product, kernel))) +
         (plan.cluster_blocks() > 1 ? cost::cluster_ns : 0) +
         (plan.shares_last_round ? handover : 0);
}

bool can_cluster(const Product& product, const Plan& plan) {
  const TileKernel& kernel = *plan.kernel;
  // Each block loads whole groups of eight swizzled rows, and most have a tile within c.
  return kernel.cooperation == Cooperation::last_round_and_clusters &&
         kernel.k % (8 * plan.blocks_down) == 0 && kernel.m % (8 * plan.blocks_across) == 0 &&
         product.m() > std::uint64_t{kernel.m} * (plan.blocks_down / 2) &&
         product.n() > std::uint64_t{kernel.n} * (plan.blocks_across / 2) &&
         resident_clusters(product, plan) > 0;
}

bool can_share(const Product& product, const Plan& plan) {
  return plan.kernel->cooperation != Cooperation::none &&
         Schedule::can_share(product, cluster_tiles(product, plan),
                             resident_clusters(product, plan));
}

}  // namespace

std::vector<Plan> possible_plans(const Product& product, TileKernels kernels,
                                 unsigned shared_bytes) {
  constexpr std::array<std::pair<unsigned, unsigned>, 6> clusters = {
      {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}}};
  std::vector<Plan> plans;
  for (const TileKernel& kernel : kernels) {
    if (kernel.shared_bytes > shared_bytes) continue;
    for (const auto& [down, across] : clusters) {
      const Plan plan{&kernel, down, across};
      if (plan.cluster_blocks() > 1 && !can_cluster(product, plan)) continue;
      plans.push_back(plan);
      if (can_share(product, plan)) plans.push_back({&kernel, down, across, true});
    }
  }
  return plans;
}

Plan fastest_plan(const Product& product, std::span<const Plan> plans) {
  std::vector<double> times(plans.size());
  std::ranges::transform(plans, times.begin(),
                         [&](const Plan& plan) { return expected_ns(product, plan); });
  return plans[std::ranges::min_element(times) - times.begin()];
}

unsigned resident_clusters(const Product& product, const Plan& plan) {
  const unsigned most = product.multiprocessors / plan.cluster_blocks();
  return plan.cluster_blocks() == 4 ? std::min(most, product.clusters_of_four) : most;
}

std::uint64_t handover_bytes(const Product& product, const Plan& plan) {
  if (!plan.shares_last_round) return 0;
  return (handover_flag_bytes + tile_bytes(product, *plan.kernel)) *
         resident_clusters(product, plan) * plan.cluster_blocks();
}

}  // namespace gridrun::matmul
