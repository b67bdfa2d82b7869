#include "kernels/cuda_check.hpp"
#include "kernels/matmul.hpp"
#include "kernels/matmul/product.hpp"

namespace gridrun {

std::uint64_t tuned_workspace_bytes(const MatmulArguments&) { return 0; }

LaunchShape launch_tuned(Queue queue, const MatmulArguments& arguments) {
  int device = 0;
  int multiprocessors = 0;
  check_cuda(cudaGetDevice(&device), "asking for the current GPU");
  check_cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
             "asking what the GPU can do");
  return matmul::launch_portable_cores(queue, {arguments.dtype,
                                               {arguments.a, arguments.m, arguments.k, arguments.k},
                                               {arguments.b, arguments.k, arguments.n, arguments.n},
                                               arguments.c,
                                               static_cast<unsigned>(multiprocessors)});
}

}  // namespace gridrun
