#pragma once

#include "device/cpu_grid.hpp"
#include "device/geometry.hpp"
#include "ops/operation.hpp"

namespace gridrun {

// Starts a built-in operation's kernel: the tuned one for `auto` on a GPU, else the plain one.
template <class Arguments>
std::optional<LaunchShape> launch_builtin(const LaunchRequest& request, const Shape& output,
                                          const Arguments& arguments) {
  if (element_count(output) == 0) return std::nullopt;
  const Dim3 extent = extent_of(output);
#if GRIDRUN_WITH_GPU
  if (request.on_gpu) {
    if (!request.shape) return launch_tuned(request.queue, arguments);
    launch_plain(request.queue, *request.shape, extent, arguments);
    return request.shape;
  }
#endif
  constexpr Dim3 block{256};
  const LaunchShape shape =
      request.shape.value_or(LaunchShape{covering_grid(output, block, true), block});
  if (!request.queue.load_only) {
    visit_plain_body(arguments, [&](const auto& body) { run_grid_on_cpu(shape, extent, body); });
  }
  return shape;
}

}  // namespace gridrun
