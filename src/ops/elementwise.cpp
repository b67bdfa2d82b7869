#include "numeric/simd.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"
#include "ops/reference.hpp"

namespace gridrun {
namespace {

template <class T>
void elementwise_reference(ElementwiseKind kind, T value, std::span<const ConstBytes> inputs,
                           Bytes want) {
  const T* const a = elements_of<T>(inputs.front()).data();
  const T* const b = elements_of<T>(inputs.back()).data();
  T* const c = elements_of<T>(want).data();
  const std::size_t count = want.size() / sizeof(T);
  const auto fill = [=](auto element) {
    vectorised([=] {
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) c[i] = stored<T>(element(i));
    });
  };
  switch (kind) {
    case ElementwiseKind::add:
      return fill([=](std::size_t i) { return computed(a[i]) + computed(b[i]); });
    case ElementwiseKind::add_scalar:
      return fill([=](std::size_t i) { return computed(a[i]) + computed(value); });
    case ElementwiseKind::square:
      return fill([=](std::size_t i) { return computed(a[i]) * computed(a[i]); });
  }
}

class Elementwise : public Operation {
 public:
  Elementwise(ElementwiseKind kind, Problem problem) : kind_(kind), problem_(std::move(problem)) {}

  [[nodiscard]] bool streams_inputs() const override { return true; }

  [[nodiscard]] std::optional<LaunchShape> launch(const LaunchRequest& request) const override {
    return launch_builtin(
        request, problem_.sizes,
        ElementwiseArguments{.kind = kind_,
                             .dtype = problem_.dtype,
                             .a = request.buffers[0],
                             .b = kind_ == ElementwiseKind::add ? request.buffers[1] : nullptr,
                             .c = request.buffers.back(),
                             .count = element_count(problem_.sizes),
                             .value_bits = problem_.value_bits});
  }

  [[nodiscard]] Expectations expectations(const CheckRequest& request) const override {
    Expectation::Fill fill = visit_dtype(problem_.dtype, [&]<class T>(T) -> Expectation::Fill {
      const auto value = std::bit_cast<T>(static_cast<BitsOf<T>>(problem_.value_bits));
      return [kind = kind_, value](std::uint64_t, std::span<const ConstBytes> inputs, Bytes want) {
        elementwise_reference(kind, value, inputs, want);
      };
    });
    Expectations all(request.buffers.size());
    all.back() = as_requested({.fill = std::move(fill)}, request, request.buffers.back());
    return all;
  }

 private:
  ElementwiseKind kind_;
  Problem problem_;
};

template <ElementwiseKind Kind>
BuiltinOp elementwise_op(BuiltinOp op) {
  op.outputs = {"c"};
  op.dtypes = storage_dtypes();
  op.buffer_shapes = [](const Shape& sizes) {
    return std::vector<Shape>(Kind == ElementwiseKind::add ? 3 : 2, sizes);
  };
  op.bind = [](const Problem& problem) -> std::shared_ptr<Operation> {
    return std::make_shared<Elementwise>(Kind, problem);
  };
  return op;
}

}  // namespace

BuiltinOp add_op() {
  return elementwise_op<ElementwiseKind::add>(
      {.name = "add", .summary = "c = a + b", .inputs = {"a", "b"}});
}

BuiltinOp add_scalar_op() {
  return elementwise_op<ElementwiseKind::add_scalar>(
      {.name = "add_scalar", .summary = "c = a + value", .inputs = {"a"}, .param = "value"});
}

BuiltinOp square_op() {
  return elementwise_op<ElementwiseKind::square>(
      {.name = "square", .summary = "c = a * a", .inputs = {"a"}});
}

}  // namespace gridrun
