#include "numeric/simd.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"
#include "reference/arithmetic.hpp"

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

class ElementwiseReference : public Reference {
 public:
  ElementwiseReference(ElementwiseKind kind, const OpSizes& op)
      : kind_(kind), dtype_(op.dtype), value_bits_(op.value_bits) {}

  [[nodiscard]] std::string name() const override { return "elementwise"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer>, const Coverage&) const override {
    return {.streams_inputs = true};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    std::vector<Expected> all(request.inputs.buffers.size());
    all.back().fill = visit_dtype(dtype_, [&]<class T>(T) -> Expected::Fill {
      const auto value = std::bit_cast<T>(static_cast<BitsOf<T>>(value_bits_));
      return [kind = kind_, value](std::uint64_t, std::span<const ConstBytes> inputs, Bytes want) {
        elementwise_reference(kind, value, inputs, want);
      };
    });
    return all;
  }

 private:
  ElementwiseKind kind_;
  Dtype dtype_;
  std::uint64_t value_bits_;
};

Program elementwise_program(ElementwiseKind kind, const OpSizes& op) {
  const ElementwiseArguments unplaced{.kind = kind,
                                      .dtype = op.dtype,
                                      .count = element_count(op.sizes),
                                      .value_bits = op.value_bits};
  return {.code = builtin_kernel(op.sizes, op.launch, [unplaced](const BufferPointers& pointers) {
            ElementwiseArguments arguments = unplaced;
            arguments.a = pointers.buffers[0];
            if (arguments.kind == ElementwiseKind::add) arguments.b = pointers.buffers[1];
            arguments.c = pointers.buffers.back();
            return arguments;
          })};
}

template <ElementwiseKind Kind>
BuiltinOp elementwise_op(BuiltinOp op) {
  op.outputs = {"c"};
  op.dtypes = storage_dtypes();
  op.buffer_shapes = [](const Shape& sizes) {
    return std::vector<Shape>(Kind == ElementwiseKind::add ? 3 : 2, sizes);
  };
  op.program = [](const OpSizes& sizes) { return elementwise_program(Kind, sizes); };
  op.reference = [](const OpSizes& sizes) -> SharedReference {
    return std::make_shared<ElementwiseReference>(Kind, sizes);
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
