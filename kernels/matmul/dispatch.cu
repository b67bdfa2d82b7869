// Picks the matmul kernel for a GPU, dtype and shape, and starts it with those that go before and
// after it.

#include <algorithm>
#include <map>
#include <optional>

#include "kernels/launch.cuh"
#include "kernels/matmul.hpp"
#include "kernels/matmul/add_ranges.hpp"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/repack.hpp"
#include "kernels/matmul/split_f16.hpp"
#include "kernels/matmul_rules.hpp"

namespace gridrun {
namespace {

using matmul::Plan;
using matmul::Product;
using matmul::TileKernels;

int current_gpu() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "asking for the current GPU");
  return device;
}

unsigned gpu_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, current_gpu()),
             "asking what the GPU can do");
  return static_cast<unsigned>(value);
}

__global__ void stand_in() {}

// For blocks that take a multiprocessor each. A cluster must lie within one of the chip's groups of
// multiprocessors, whose sizes differ from card to card, so some are left over.
unsigned clusters_of_four() {
  if (gpu_attribute(cudaDevAttrComputeCapabilityMajor) != 9) return 0;
  thread_local std::map<int, int> known;
  int& count = known[current_gpu()];
  if (count == 0) {
    const unsigned shared_bytes = gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    reserve_shared_memory(stand_in, shared_bytes);
    cudaLaunchAttribute cluster = cluster_attribute(4);
    const cudaLaunchConfig_t configuration{{4}, {32}, shared_bytes, nullptr, &cluster, 1};
    check_cuda(cudaOccupancyMaxActiveClusters(&count, stand_in, &configuration),
               "asking how many clusters the GPU holds");
  }
  return static_cast<unsigned>(count);
}

Product product_of(const MatmulArguments& arguments) {
  return {arguments.dtype,
          {arguments.a, arguments.m, arguments.k, arguments.k},
          {arguments.b, arguments.k, arguments.n, arguments.n},
          arguments.c,
          KRanges(arguments.k, arguments.split_k),
          arguments.f32_output,
          arguments.multiprocessors != 0 ? arguments.multiprocessors
                                         : gpu_attribute(cudaDevAttrMultiProcessorCount),
          clusters_of_four()};
}

TileKernels hopper_kernels(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
    case Dtype::i32: return matmul::hopper_cores_kernels(dtype);
    case Dtype::f64: return matmul::hopper_f64_kernels();
    case Dtype::f16:
    case Dtype::bf16: return matmul::hopper_half_kernels(dtype);
    case Dtype::tf32: return matmul::hopper_tf32_kernels();
    case Dtype::f8e4m3:
    case Dtype::f8e5m2:
    case Dtype::i8: return matmul::hopper_byte_kernels(dtype);
    case Dtype::f16x3: return matmul::hopper_f16x3_kernels();
    default: return {};
  }
}

TileKernels ampere_kernels(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
    case Dtype::i32: return matmul::ampere_cores_kernels(dtype);
    case Dtype::f64: return matmul::ampere_f64_kernels();
    case Dtype::f16:
    case Dtype::bf16:
    case Dtype::tf32: return matmul::ampere_tensor_kernels(dtype);
    default: return {};
  }
}

// None where only the portable kernel will do.
TileKernels kernels_for(const MatmulArguments& arguments) {
  if (!suits_tiles(arguments.dtype, arguments.m, arguments.n, arguments.k)) return {};
  const auto generation = static_cast<int>(gpu_attribute(cudaDevAttrComputeCapabilityMajor));
  const int allowed = arguments.highest_architecture == 0
                          ? generation
                          : std::min(generation, arguments.highest_architecture / 10);
  if (generation == 9 && allowed == 9) return hopper_kernels(arguments.dtype);
  // Later GPUs cannot run Hopper's code, and take Ampere's.
  return allowed >= 8 ? ampere_kernels(arguments.dtype) : TileKernels{};
}

std::vector<Plan> plans_for(const MatmulArguments& arguments, const Product& product) {
  return possible_plans(product, kernels_for(arguments),
                        gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
}

std::optional<Plan> chosen_plan(const MatmulArguments& arguments, const Product& product) {
  if (arguments.plan) return *arguments.plan;
  const std::vector<Plan> plans = plans_for(arguments, product);
  if (plans.empty()) return std::nullopt;
  return fastest_plan(product, plans);
}

std::uint64_t prepared_bytes(const Product& product) {
  return product.dtype == Dtype::f16x3 ? split_bytes(product) : repacked_bytes(product);
}

// The product with a and b as a TileKernel reads them.
Product prepared(LaunchStream queue, const Product& product, void* workspace) {
  return product.dtype == Dtype::f16x3 ? split_into_halves(queue, product, workspace)
                                       : align_rows(queue, product, workspace);
}

// Where the parts of the workspace start. The prepared copies of a and b come first.
struct WorkspaceLayout {
  std::uint64_t handover = 0;
  std::uint64_t range_sums = 0;
  std::uint64_t end = 0;
};

WorkspaceLayout layout_of(const Product& product, const std::optional<Plan>& plan) {
  const std::uint64_t handover = plan ? prepared_bytes(product) : 0;
  const std::uint64_t range_sums = handover + (plan ? handover_bytes(product, *plan) : 0);
  return {handover, range_sums, range_sums + range_sums_bytes(product)};
}

}  // namespace

std::vector<Plan> tuned_plans(const MatmulArguments& arguments) {
  return plans_for(arguments, product_of(arguments));
}

std::optional<Plan> tuned_plan(const MatmulArguments& arguments) {
  return chosen_plan(arguments, product_of(arguments));
}

std::uint64_t tuned_workspace_bytes(const MatmulArguments& arguments) {
  const Product product = product_of(arguments);
  return layout_of(product, chosen_plan(arguments, product)).end;
}

LaunchShape launch_tuned(LaunchStream queue, const MatmulArguments& arguments) {
  const Product product = product_of(arguments);
  const std::optional<Plan> plan = chosen_plan(arguments, product);
  const WorkspaceLayout layout = layout_of(product, plan);
  auto* const workspace = static_cast<std::byte*>(arguments.workspace);
  const bool split = product.ranges.count() > 1;
  Product ranges = product;
  if (split) {
    ranges.c = workspace + layout.range_sums;
    ranges.f32_output = true;
  }
  const LaunchShape shape = plan ? plan->kernel->launch(queue, prepared(queue, ranges, workspace),
                                                        *plan, workspace + layout.handover)
                                 : launch_portable_cores(queue, ranges);
  if (split) add_ranges(queue, product, ranges.c);
  return shape;
}

}  // namespace gridrun
