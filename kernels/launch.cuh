// The one function through which gridrun's own kernels are launched.
#pragma once

#include <cuda_runtime.h>

#include "base/launch_shape.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

inline dim3 to_cuda(const Dim3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

struct LaunchOptions {
  unsigned cluster_blocks = 1;
  // From sm_90 on, the blocks may start while the kernel before is still running, which hides the
  // launch's latency. They must call wait_for_previous_kernel() before they touch global memory.
  bool starts_early = false;
};

__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets a next kernel that starts early do so as soon as there is room for it.
__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class Kernel>
cudaFuncAttributes load_kernel(Kernel* kernel) {
  cudaFuncAttributes attributes;
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "loading the kernel");
  return attributes;
}

template <class Kernel>
void reserve_shared_memory(Kernel* kernel, std::uint64_t bytes) {
  constexpr std::uint64_t bytes_without_opt_in = 48 * 1024;
  if (bytes <= bytes_without_opt_in) return;
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(bytes)),
             "reserving shared memory");
}

inline cudaLaunchAttribute cluster_attribute(unsigned blocks) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {blocks, 1, 1};
  return attribute;
}

// Every kernel starts here, so that none goes unchecked and all honour LaunchStream::load_only.
template <class... Parameters, class... Arguments>
LaunchShape launch_with(LaunchOptions options, LaunchStream queue, void (*kernel)(Parameters...),
                        const LaunchShape& shape, const Arguments&... arguments) {
  reserve_shared_memory(kernel, shape.shared_bytes);
  if (queue.load_only) {
    load_kernel(kernel);
    return shape;
  }
  cudaLaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (options.cluster_blocks > 1) attributes[count++] = cluster_attribute(options.cluster_blocks);
  // Code built for an older GPU does not wait, even where a newer one runs it.
  if (options.starts_early && load_kernel(kernel).ptxVersion >= 90) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t configuration{to_cuda(shape.grid), to_cuda(shape.block),
                                         shape.shared_bytes,  queue.stream,
                                         attributes,          count};
  check_cuda(cudaLaunchKernelEx(&configuration, kernel, arguments...), "launching the kernel");
  return shape;
}

template <class... Parameters, class... Arguments>
LaunchShape launch(LaunchStream queue, void (*kernel)(Parameters...), const LaunchShape& shape,
                   const Arguments&... arguments) {
  return launch_with({}, queue, kernel, shape, arguments...);
}

}  // namespace gridrun
