#pragma once

// The host's side of the pipeline: choosing a tile shape, and starting its kernel.

#include <algorithm>
#include <initializer_list>

#include "kernels/launch.cuh"
#include "kernels/matmul/hopper/pipeline.cuh"

namespace gridrun::matmul {

template <class Shape>
TileOrder cluster_tiles(const Product& product) {
  return {product, Shape::m * Shape::blocks_down, Shape::n * Shape::blocks_across};
}

// The tiles that the busiest block takes.
template <class Shape>
std::uint64_t rounds(const Product& product) {
  const unsigned resident_clusters = max(1U, product.multiprocessors / Shape::cluster_blocks);
  return ceil_div(cluster_tiles<Shape>(product).count(), resident_clusters);
}

// The elements of c, padding included, that the busiest block computes.
template <class Shape>
double busiest_load(const Product& product) {
  return static_cast<double>(rounds<Shape>(product) * Shape::m * Shape::n);
}

// A kernel for one tile shape. `time` is its busiest load times its time per element, which is
// measured on a large product relative to the dtype's best shape.
struct Candidate {
  double time;
  Launcher launch;
};

inline LaunchShape launch_fastest(Queue queue, const Product& product,
                                  std::initializer_list<Candidate> candidates) {
  const auto faster = [](const Candidate& x, const Candidate& y) { return x.time < y.time; };
  return std::min(candidates, faster).launch(queue, product);
}

template <class Shape, auto Kernel, class SharedMemory>
LaunchShape launch_pipeline(Queue queue, const Product& product) {
  const PipelineArguments arguments{
      make_tensor_map(product.a, product.dtype, Shape::m / Shape::blocks_across, Shape::k,
                      BoxLayout::swizzled),
      make_tensor_map(product.b, product.dtype, Shape::k, Shape::box_columns, Shape::b_layout),
      product, cluster_tiles<Shape>(product),
      static_cast<unsigned>(ceil_div(product.k(), Shape::k))};
  // More blocks than these would save no round, and would only spread each over more of a and b.
  const std::uint64_t clusters = ceil_div(arguments.cluster_tiles.count(), rounds<Shape>(product));
  return launch(queue, Kernel,
                {{clusters * Shape::cluster_blocks}, {pipeline_threads}, sizeof(SharedMemory)},
                arguments);
}

template <class Shape, auto Kernel, class SharedMemory = Ring<Shape>>
Candidate pipeline_candidate(const Product& product, double time_per_element) {
  return {time_per_element * busiest_load<Shape>(product),
          launch_pipeline<Shape, Kernel, SharedMemory>};
}

}  // namespace gridrun::matmul
