// Runs a plain kernel's body on the CPU.
#pragma once

#include <algorithm>

#include "base/parallel.hpp"
#include "kernels/plain.hpp"

namespace gridrun {

inline Dim3 unflatten(std::uint64_t index, const Dim3& size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

// What a GPU does with a plain kernel: runs `body` for each thread of each block, on all cores.
template <class Body>
void run_grid_on_cpu(const LaunchShape& shape, const Dim3& extent, const Body& body) {
  constexpr std::uint64_t threads_per_task = 16384;
  const std::uint64_t blocks = shape.grid.volume();
  const std::uint64_t blocks_per_task = threads_per_task / shape.block.volume();
  parallel_for(ceil_div(blocks, blocks_per_task), [&](std::uint64_t task, unsigned) {
    const std::uint64_t end = std::min(blocks, (task + 1) * blocks_per_task);
    for (std::uint64_t block = task * blocks_per_task; block < end; ++block) {
      ThreadPlace place{unflatten(block, shape.grid), {}, shape.grid, shape.block};
      Dim3& thread = place.thread_index;
      for (thread.z = 0; thread.z < shape.block.z; ++thread.z) {
        for (thread.y = 0; thread.y < shape.block.y; ++thread.y) {
          for (thread.x = 0; thread.x < shape.block.x; ++thread.x) {
            for_each_element(place, extent, body);
          }
        }
      }
    }
  });
}

}  // namespace gridrun
