// add, add_scalar and square: their arguments, their functors and the tuned kernel's launcher.
#pragma once

#include <cstdint>

#include "base/launch_shape.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/launch_stream.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

enum class ElementwiseKind : std::uint8_t { add, add_scalar, square };

// Arrays start on a 256-byte boundary and end on any element.
struct ElementwiseArguments {
  ElementwiseKind kind = ElementwiseKind::add;
  Dtype dtype = Dtype::f32;
  const void* a = nullptr;
  const void* b = nullptr;  // add only
  void* c = nullptr;
  std::uint64_t count = 0;
  std::uint64_t value_bits = 0;  // add_scalar only: one element, in the low bytes
};

template <class T>
struct Add {
  using Element = T;
  static constexpr bool reads_b = true;
  GRIDRUN_HOST_DEVICE T operator()(T a, T b) const {
    return arithmetic::narrow<T>(arithmetic::widen(a) + arithmetic::widen(b));
  }
};

template <class T>
struct AddScalar {
  using Element = T;
  static constexpr bool reads_b = false;
  T value;
  GRIDRUN_HOST_DEVICE T operator()(T a) const { return Add<T>{}(a, value); }
};

template <class T>
struct Square {
  using Element = T;
  static constexpr bool reads_b = false;
  GRIDRUN_HOST_DEVICE T operator()(T a) const {
    return arithmetic::narrow<T>(arithmetic::widen(a) * arithmetic::widen(a));
  }
};

// Calls `visitor(functor)` with the functor that `arguments` ask for.
template <class Visitor>
auto visit_functor(const ElementwiseArguments& arguments, const Visitor& visitor) {
  return visit_dtype(arguments.dtype, [&]<class T>(T) {
    if (arguments.kind == ElementwiseKind::add) return visitor(Add<T>{});
    if (arguments.kind == ElementwiseKind::square) return visitor(Square<T>{});
    return visitor(AddScalar<T>{arithmetic::from_bits<T>(arguments.value_bits)});
  });
}

// `count` is above 0. Returns the shape that it chose.
LaunchShape launch_tuned(LaunchStream queue, const ElementwiseArguments& arguments);

}  // namespace gridrun
