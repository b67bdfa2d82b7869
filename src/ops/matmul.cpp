#include "reference/matmul.hpp"
#include "numeric/cpu_product.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"

namespace gridrun {
namespace {

bool uses_rounding_tensor_cores(Dtype dtype) {
  return dtype == Dtype::f16 || dtype == Dtype::bf16 || dtype == Dtype::tf32;
}

// `launch: auto` on the CPU device. 16-bit results accumulate in the workspace.
void multiply_on_cpu(const MatmulArguments& product) {
  const ProductOperands operands{
      stored_as(product.dtype), product.a, product.b, product.m, product.n, product.k};
  visit_dtype(product.dtype, [&]<class T>(T) {
    cpu_product(operands, is_half<T> ? product.workspace : product.c);
    if constexpr (is_half<T>) {
      const auto* const sums = static_cast<const float*>(product.workspace);
      std::transform(sums, sums + (product.m * product.n), static_cast<T*>(product.c),
                     from_wide<T>);
    }
  });
}

MatmulCheck check_for(const OpSizes& op, bool bounded) {
  return {op.dtype, op.sizes[0], op.sizes[1], op.sizes[2], bounded};
}

// Under `launch: auto` the GPU may need room to repack, and the CPU runs the blocked product.
template <class ArgumentsFor>
void use_tuned_versions(const MatmulArguments& sizes, const ArgumentsFor& arguments_for,
                        BuiltinKernel& kernel) {
#if GRIDRUN_WITH_GPU
  if (sizes.m > 0 && sizes.n > 0) {
    kernel.gpu.workspace_bytes = [sizes] { return tuned_workspace_bytes(sizes); };
  }
#endif
  kernel.cpu.is_reference = true;
  kernel.cpu.launch = [arguments_for](const Queue& queue, const BufferPointers& pointers) {
    if (!queue.load_only) multiply_on_cpu(arguments_for(pointers));
    return std::nullopt;
  };
  if (size_of(sizes.dtype) < sizeof(float)) {
    kernel.cpu.workspace_bytes = [sizes] {
      return element_count({sizes.m, sizes.n, sizeof(float)});
    };
  }
}

Program matmul_program(const OpSizes& op) {
  const MatmulArguments sizes{
      .dtype = op.dtype, .m = op.sizes[0], .n = op.sizes[1], .k = op.sizes[2]};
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
          .flops = 2 * static_cast<double>(element_count(op.sizes))};
}

}  // namespace

BuiltinOp matmul_op() {
  return {
      .name = "matmul",
      .summary = "c [m, n] = a [m, k] x b [k, n]",
      .inputs = {"a", "b"},
      .outputs = {"c"},
      .dtypes = {Dtype::f32, Dtype::f64, Dtype::i32, Dtype::f16, Dtype::bf16, Dtype::tf32},
      .size_names = {"m", "n", "k"},
      .buffer_shapes = [](const Shape& mnk) -> std::vector<Shape> {
        return {{mnk[0], mnk[2]}, {mnk[2], mnk[1]}, {mnk[0], mnk[1]}};
      },
      .input_axes = {{0, 2}, {2, 1}},
      .program = matmul_program,
      .reference =
          [](const OpSizes& op) {
            return matmul_reference(check_for(op, uses_rounding_tensor_cores(op.dtype)));
          },
      .reference_for_any_kernel =
          [](const OpSizes& op) { return matmul_reference(check_for(op, !is_integer(op.dtype))); }};
}

}  // namespace gridrun
