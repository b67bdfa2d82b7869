// Makes an operation's kernels, for both kinds of device, from its arguments.
#pragma once

#include "case/geometry.hpp"
#include "case/program.hpp"
#include "ops/cpu_grid.hpp"

namespace gridrun {

// `arguments_for(pointers)` gives what the kernels take. With a `launch` both devices run the
// plain kernel; without one, the GPU runs the tuned kernel.
template <class ArgumentsFor>
BuiltinKernel builtin_kernel(const Shape& output, const std::optional<LaunchShape>& launch,
                             const ArgumentsFor& arguments_for) {
  const bool is_empty = element_count(output) == 0;
  const Dim3 extent = extent_of(output);
  BuiltinKernel kernel;
#if GRIDRUN_WITH_GPU
  kernel.gpu.launch = [=](const LaunchStream& queue,
                          const BufferPointers& pointers) -> std::optional<LaunchShape> {
    if (is_empty) return std::nullopt;
    if (!launch) return launch_tuned(queue, arguments_for(pointers));
    launch_plain(queue, *launch, extent, arguments_for(pointers));
    return launch;
  };
#endif
  constexpr Dim3 block{256};
  const LaunchShape shape = launch.value_or(LaunchShape{covering_grid(output, block, true), block});
  kernel.cpu.launch = [=](const LaunchStream& queue,
                          const BufferPointers& pointers) -> std::optional<LaunchShape> {
    if (is_empty) return std::nullopt;
    if (!queue.load_only) {
      visit_plain_body(arguments_for(pointers),
                       [&](const auto& body) { run_grid_on_cpu(shape, extent, body); });
    }
    return shape;
  };
  return kernel;
}

}  // namespace gridrun
