// Picks the matmul kernel for a GPU, dtype and shape.

#include <algorithm>

#include "kernels/cuda_check.hpp"
#include "kernels/matmul.hpp"
#include "kernels/matmul/product.hpp"
#include "kernels/matmul/repack.hpp"
#include "kernels/packet.cuh"

namespace gridrun {
namespace {

using matmul::Launcher;
using matmul::Product;

int gpu_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device), "asking for the current GPU");
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "asking what the GPU can do");
  return value;
}

Product product_of(const MatmulArguments& arguments) {
  return {arguments.dtype,
          {arguments.a, arguments.m, arguments.k, arguments.k},
          {arguments.b, arguments.k, arguments.n, arguments.n},
          arguments.c,
          arguments.multiprocessors != 0
              ? arguments.multiprocessors
              : static_cast<unsigned>(gpu_attribute(cudaDevAttrMultiProcessorCount))};
}

// A kernel that needs aligned rows, or null if none suits.
Launcher aligned_launcher(const MatmulArguments& arguments) {
  // Aligning rows shorter than a packet could take eight times their memory.
  if (std::min(arguments.n, arguments.k) < packet_bytes / size_of(arguments.dtype)) return nullptr;
  if (std::max({arguments.m, arguments.n, arguments.k}) > matmul::largest_aligned_size) {
    return nullptr;
  }
  const int generation = gpu_attribute(cudaDevAttrComputeCapabilityMajor);
  const int allowed = arguments.highest_architecture == 0
                          ? generation
                          : std::min(generation, arguments.highest_architecture / 10);
  // Later GPUs cannot run Hopper's code, and take Ampere's.
  const bool hopper = generation == 9 && allowed == 9;
  const Launcher ampere_tensor = allowed >= 8 ? matmul::launch_ampere_tensor : nullptr;
  switch (arguments.dtype) {
    case Dtype::f32:
    case Dtype::i32: return hopper ? matmul::launch_hopper_cores : nullptr;
    case Dtype::f64: return hopper ? matmul::launch_hopper_f64 : nullptr;
    case Dtype::f16:
    case Dtype::bf16: return hopper ? matmul::launch_hopper_half : ampere_tensor;
    case Dtype::tf32: return hopper ? matmul::launch_hopper_tf32 : ampere_tensor;
    default: return nullptr;
  }
}

}  // namespace

std::uint64_t tuned_workspace_bytes(const MatmulArguments& arguments) {
  return aligned_launcher(arguments) ? matmul::repacked_bytes(product_of(arguments)) : 0;
}

LaunchShape launch_tuned(Queue queue, const MatmulArguments& arguments) {
  const Product product = product_of(arguments);
  if (const Launcher launcher = aligned_launcher(arguments)) {
    return launcher(queue, matmul::align_rows(queue, product, arguments.workspace));
  }
  return matmul::launch_portable_cores(queue, product);
}

}  // namespace gridrun
