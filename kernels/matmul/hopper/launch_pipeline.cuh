// The host's side of the pipeline: a kernel's arguments, and its row in a table of TileKernels.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "kernels/launch.cuh"
#include "kernels/matmul/hopper/pipeline.cuh"
#include "kernels/matmul/hopper/tensor_map.hpp"
#include "kernels/matmul/kernels.hpp"

namespace gridrun::matmul {

// The clock and the odd factor make it unlike anything that the memory may hold already.
inline std::uint64_t new_handover_token() {
  static std::atomic<std::uint64_t> launches =
      std::chrono::system_clock::now().time_since_epoch().count();
  return ++launches * 0x9e3779b97f4a7c15;
}

template <class Shape>
PipelineArguments pipeline_arguments(const Product& product, const Plan& plan, void* handover) {
  // Rows that a lacks altogether are not filled with zeros, since their sums are never stored,
  // and the copy engine is slower at filling than at loading.
  const auto a_rows =
      static_cast<unsigned>(std::min<std::uint64_t>(Shape::m / plan.blocks_across, product.m()));
  const unsigned b_rows = Shape::k / plan.blocks_down;
  const TileOrder tiles(product, plan.cluster_m(), plan.cluster_n());
  return {make_tensor_map(product.a, product.dtype, a_rows, Shape::box_k, BoxLayout::swizzled),
          make_tensor_map(product.b, product.dtype, b_rows, Shape::box_columns, Shape::b_layout),
          {},
          product,
          {product, tiles, Shape::k, resident_clusters(product, plan), plan.shares_last_round},
          {plan.blocks_down, plan.blocks_across, plan.cluster_blocks()},
          (a_rows * plan.blocks_across + Shape::n) * Shape::depth * swizzled_row_bytes,
          {handover, new_handover_token()}};
}

template <class Shape, class SharedMemory>
LaunchShape launch_pipeline(LaunchStream queue, void (*kernel)(PipelineArguments),
                            const PipelineArguments& arguments) {
  return launch_with({.cluster_blocks = arguments.cluster.blocks, .starts_early = true}, queue,
                     kernel,
                     {{arguments.schedule.workers() * arguments.cluster.blocks},
                      {pipeline_threads<Shape>},
                      sizeof(SharedMemory)},
                     arguments);
}

template <class Shape, auto Kernel, class SharedMemory = Ring<Shape>>
constexpr TileKernel pipeline_kernel(TileCost cost, Cooperation cooperation) {
  return {Shape::m,
          Shape::n,
          Shape::k,
          cost,
          cooperation,
          sizeof(SharedMemory),
          [](LaunchStream queue, const Product& product, const Plan& plan, void* handover) {
            return launch_pipeline<Shape, SharedMemory>(
                queue, Kernel, pipeline_arguments<Shape>(product, plan, handover));
          }};
}

template <class ThreadTile>
constexpr TileKernel register_kernel(TileCost cost) {
  TileKernel kernel =
      pipeline_kernel<typename ThreadTile::Shape, multiply_from_registers<ThreadTile>>(
          cost, Cooperation::last_round);
  kernel.stores_by_rows = ThreadTile::gains_from_row_writer;
  return kernel;
}

}  // namespace gridrun::matmul
