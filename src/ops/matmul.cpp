#include "numeric/cpu_product.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"
#include "ops/matmul_check.hpp"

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

class Matmul : public Operation {
 public:
  explicit Matmul(const Problem& problem)
      : check_{problem.dtype, problem.sizes[0], problem.sizes[1], problem.sizes[2],
               uses_rounding_tensor_cores(problem.dtype)} {}

  [[nodiscard]] bool exact() const override { return !check_.bounded; }
  [[nodiscard]] bool cpu_runs_reference() const override { return true; }

  [[nodiscard]] double flops() const override {
    return 2 * static_cast<double>(element_count({check_.m, check_.n, check_.k}));
  }

  [[nodiscard]] std::uint64_t reference_bytes(bool sampled) const override {
    return check_.reference_bytes(sampled);
  }

  [[nodiscard]] std::uint64_t workspace_bytes(bool on_gpu) const override {
#if GRIDRUN_WITH_GPU
    if (on_gpu && check_.m > 0 && check_.n > 0) return tuned_workspace_bytes(sizes());
#endif
    const bool widens = !on_gpu && size_of(check_.dtype) < sizeof(float);
    return widens ? element_count({check_.m, check_.n, sizeof(float)}) : 0;
  }

  [[nodiscard]] std::optional<LaunchShape> launch(const LaunchRequest& request) const override {
    MatmulArguments arguments = sizes();
    arguments.a = request.buffers[0];
    arguments.b = request.buffers[1];
    arguments.c = request.buffers[2];
    arguments.workspace = request.workspace;
    if (request.on_gpu || request.shape) {
      return launch_builtin(request, {check_.m, check_.n}, arguments);
    }
    if (!request.queue.load_only) multiply_on_cpu(arguments);
    return std::nullopt;
  }

  [[nodiscard]] Expectations expectations(const CheckRequest& request) const override {
    return check_.expectations(request);
  }

  [[nodiscard]] std::vector<Probe> probes(std::uint64_t seed) const override {
    return check_.probes(seed);
  }

 private:
  [[nodiscard]] MatmulArguments sizes() const {
    return {.dtype = check_.dtype, .m = check_.m, .n = check_.n, .k = check_.k};
  }

  MatmulCheck check_;
};

}  // namespace

BuiltinOp matmul_op() {
  return {.name = "matmul",
          .summary = "c [m, n] = a [m, k] x b [k, n]",
          .inputs = {"a", "b"},
          .outputs = {"c"},
          .dtypes = {Dtype::f32, Dtype::f64, Dtype::i32, Dtype::f16, Dtype::bf16, Dtype::tf32},
          .size_names = {"m", "n", "k"},
          .buffer_shapes = [](const Shape& mnk) -> std::vector<Shape> {
            return {{mnk[0], mnk[2]}, {mnk[2], mnk[1]}, {mnk[0], mnk[1]}};
          },
          .input_axes = {{0, 2}, {2, 1}},
          .bind = [](const Problem& problem) -> std::shared_ptr<Operation> {
            return std::make_shared<Matmul>(problem);
          }};
}

}  // namespace gridrun
