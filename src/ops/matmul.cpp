#include "reference/matmul.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "kernels/matmul_rules.hpp"
#include "kernels/split_k.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"

namespace gridrun {
namespace {

// The dtypes whose bits depend on the chip.
bool uses_rounding_tensor_cores(Dtype dtype) {
  return !is_integer(dtype) && dtype != Dtype::f32 && dtype != Dtype::f64;
}

// Those that gridrun multiplies on no tensor cores but Hopper's, and on the CPU as Hopper would.
bool is_hoppers_own(Dtype dtype) {
  return dtype == Dtype::f8e4m3 || dtype == Dtype::f8e5m2 || dtype == Dtype::f16x3;
}

std::vector<Dtype> matmul_output_dtypes(Dtype dtype) {
  if (size_of(product_dtype(dtype)) == sizeof(Bf16)) return {product_dtype(dtype), Dtype::f32};
  return {product_dtype(dtype)};
}

MatmulArguments sizes_of(const OpSizes& op) {
  const auto [m, n, k] = std::tuple(op.sizes[0], op.sizes[1], op.sizes[2]);
  const std::uint64_t split_k = op.split_k ? *op.split_k : automatic_split_k(op.dtype, m, n, k);
  return {
      .dtype = op.dtype,
      .m = m,
      .n = n,
      .k = k,
      .split_k = KRanges(k, split_k).count(),
      .f32_output = op.output_dtype.value_or(product_dtype(op.dtype)) != product_dtype(op.dtype)};
}

std::vector<std::uint64_t> splits_of(const MatmulArguments& product) {
  const KRanges ranges(product.k, product.split_k);
  std::vector<std::uint64_t> splits(ranges.count() - 1);
  for (std::size_t i = 0; i < splits.size(); ++i) splits[i] = ranges.end(i);
  return splits;
}

// How `launch: auto` sums a dtype that uses rounding tensor cores. The CPU has no architecture.
MatmulOrder tuned_order(const MatmulArguments& product, std::optional<int> architecture) {
  const bool on_hopper = architecture ? *architecture / 10 == 9 : is_hoppers_own(product.dtype);
  const bool by_mma = architecture >= 80 && !is_hoppers_own(product.dtype);
  if (!suits_tiles(product.dtype, product.m, product.n, product.k) || !(on_hopper || by_mma)) {
    return {.follows_chain = true};
  }
  if (!on_hopper) return {tensor::find_chip(architecture.value_or(0))};
  // On the way to c, ranges are added and f16x3 is unscaled, and either makes NaNs canonical.
  return {.chip = &tensor::hopper,
          .chain_length = size_of(product.dtype) == 1 ? fp8_chain_length : 0,
          .stores_raw_nans = architecture && product.split_k == 1 && product.dtype != Dtype::f16x3};
}

bool rounds_sums(const MatmulArguments& product) {
  return !product.f32_output && size_of(product_dtype(product.dtype)) < sizeof(float);
}

// `launch: auto` on the CPU device. Sums that are yet to be rounded lie in the workspace.
void multiply_on_cpu(const MatmulArguments& product) {
  const MatmulOrder order = tuned_order(product, std::nullopt);
  sum_products({product.dtype, product.a, product.b, product.m, product.n, product.k},
               {order.chip, order.chain_length, splits_of(product)},
               rounds_sums(product) ? product.workspace : product.c);
  if (!rounds_sums(product)) return;
  visit_among<Dtype::f16, Dtype::bf16>(product_dtype(product.dtype), [&]<class T>(T) {
    const auto* const sums = static_cast<const float*>(product.workspace);
    std::transform(sums, sums + (product.m * product.n), static_cast<T*>(product.c), from_wide<T>);
  });
}

// Under `launch: auto` the GPU may need room to repack, and the CPU runs the full reference.
template <class ArgumentsFor>
void use_tuned_versions(const MatmulArguments& sizes, const ArgumentsFor& arguments_for,
                        BuiltinKernel& kernel) {
#if GRIDRUN_WITH_GPU
  if (sizes.m > 0 && sizes.n > 0) {
    kernel.gpu.workspace_bytes = [sizes] { return tuned_workspace_bytes(sizes); };
  }
#endif
  kernel.cpu.is_reference = true;
  kernel.cpu.launch = [arguments_for](const LaunchStream& queue, const BufferPointers& pointers) {
    if (!queue.load_only) multiply_on_cpu(arguments_for(pointers));
    return std::nullopt;
  };
  if (rounds_sums(sizes)) {
    kernel.cpu.workspace_bytes = [sizes] {
      return element_count({sizes.m, sizes.n, sizeof(float)});
    };
  }
}

Program matmul_program(const OpSizes& op) {
  const MatmulArguments sizes = sizes_of(op);
  const auto arguments_for = [sizes](const BufferPointers& pointers) {
    MatmulArguments arguments = sizes;
    arguments.a = pointers.buffers[0];
    arguments.b = pointers.buffers[1];
    arguments.c = pointers.buffers[2];
    arguments.workspace = pointers.workspace;
    return arguments;
  };
  BuiltinKernel kernel = builtin_kernel({sizes.m, sizes.n}, op.launch, arguments_for);
  if (!op.launch) use_tuned_versions(sizes, arguments_for, kernel);
  return {.code = std::move(kernel),
          .portable = !uses_rounding_tensor_cores(op.dtype),
          .flops = 2 * static_cast<double>(element_count(op.sizes)),
          .split_k = op.split_k == 1 ? std::nullopt : std::optional(sizes.split_k)};
}

Shape tile_on(const DeviceInfo& device, [[maybe_unused]] const MatmulArguments& product) {
  if (device.identity.kind != "gpu") return {};
#if GRIDRUN_WITH_GPU
  if (const auto plan = tuned_plan(product)) return {plan->kernel->m, plan->kernel->n};
#endif
  return {};
}

SharedReference reference_for_builtin(const OpSizes& op) {
  const MatmulArguments product = sizes_of(op);
  MatmulCheck check{op.dtype, product.m, product.n, product.k, splits_of(product)};
  if (uses_rounding_tensor_cores(op.dtype)) {
    check.order = [product, tuned = !op.launch](const DeviceInfo& device) -> MatmulOrder {
      if (!tuned) return {.follows_chain = true};
      const bool on_gpu = device.identity.kind == "gpu";
      return tuned_order(product, on_gpu ? std::optional(device.architecture) : std::nullopt);
    };
    check.tile = [product](const DeviceInfo& device) { return tile_on(device, product); };
  }
  return matmul_reference(check);
}

SharedReference reference_for_users_kernel(const OpSizes& op) {
  MatmulCheck check{op.dtype, op.sizes[0], op.sizes[1], op.sizes[2]};
  if (op.in_tensor_order) {
    if (op.dtype == Dtype::f16x3 || !has_model(tensor::hopper, op.dtype)) {
      throw BadInput(
          fmt::format("order: tensor is for inputs of f16, bf16, tf32 (or f32), f8e4m3 and f8e5m2, "
                      "and these are {}",
                      name_of(op.dtype)));
    }
    if (op.dtype == Dtype::f32) check.dtype = Dtype::tf32;
    check.order = [dtype = check.dtype](const DeviceInfo& device) -> MatmulOrder {
      const tensor::Chip* const chip = tensor::find_chip(device.architecture);
      if (!chip || !has_model(*chip, dtype)) return {};
      return {.chip = chip, .stores_raw_nans = true};
    };
  } else if (!is_integer(op.dtype)) {
    check.order = [](const DeviceInfo&) { return MatmulOrder{}; };
  }
  return matmul_reference(check);
}

}  // namespace

BuiltinOp matmul_op() {
  return {.name = "matmul",
          .summary = "c [m, n] = a [m, k] x b [k, n]",
          .inputs = {"a", "b"},
          .outputs = {"c"},
          .dtypes = {Dtype::f32, Dtype::f64, Dtype::i32, Dtype::f16, Dtype::bf16, Dtype::tf32,
                     Dtype::f8e4m3, Dtype::f8e5m2, Dtype::i8, Dtype::f16x3},
          .output_dtypes = matmul_output_dtypes,
          .sums_over_k = true,
          .size_names = {"m", "n", "k"},
          .buffer_shapes = [](const Shape& mnk) -> std::vector<Shape> {
            return {{mnk[0], mnk[2]}, {mnk[2], mnk[1]}, {mnk[0], mnk[1]}};
          },
          .input_axes = {{0, 2}, {2, 1}},
          .program = matmul_program,
          .reference = reference_for_builtin,
          .reference_for_any_kernel = reference_for_users_kernel};
}

}  // namespace gridrun
