// The one function through which gridrun's own kernels are launched.
#pragma once

#include <cuda_runtime.h>

#include "base/launch_shape.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/queue.hpp"

namespace gridrun {

inline dim3 to_cuda(const Dim3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

// Every kernel starts here, so that none goes unchecked and all honour Queue::load_only.
template <class... Parameters, class... Arguments>
LaunchShape launch(Queue queue, void (*kernel)(Parameters...), const LaunchShape& shape,
                   const Arguments&... arguments) {
  constexpr std::uint64_t shared_bytes_without_opt_in = 48 * 1024;
  if (shape.shared_bytes > shared_bytes_without_opt_in) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shape.shared_bytes)),
               "reserving shared memory");
  }
  if (queue.load_only) {
    cudaFuncAttributes attributes;
    check_cuda(cudaFuncGetAttributes(&attributes, kernel), "loading the kernel");
    return shape;
  }
  kernel<<<to_cuda(shape.grid), to_cuda(shape.block), shape.shared_bytes, queue.stream>>>(
      arguments...);
  check_cuda(cudaGetLastError(), "launching the kernel");
  return shape;
}

}  // namespace gridrun
