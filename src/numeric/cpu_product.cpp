#include "numeric/cpu_product.hpp"

#include "base/parallel.hpp"
#include "numeric/element.hpp"
#include "numeric/product_stages.hpp"
#include "numeric/simd.hpp"

namespace gridrun {
namespace blocked_product {
namespace {

// Integers are unsigned here, so that they wrap.
template <class Element>
using Accumulator =
    std::conditional_t<std::is_integral_v<Element>, std::uint32_t,
                       std::conditional_t<is_narrow_float<Element>, float, Element>>;

template <class Element, bool Magnitudes>
Accumulator<Element> factor_of(Element element) {
  using T = Accumulator<Element>;
  if constexpr (is_narrow_float<Element>) {
    return factor_of<T, Magnitudes>(to_float(element));
  } else if constexpr (Magnitudes) {
    const T raised = std::max(std::abs(element), std::numeric_limits<T>::min());  // keeps a NaN
    return element == 0 ? 0 : raised;
  } else {
    return static_cast<T>(+element);
  }
}

template <class Element, bool Magnitudes>
void convert_factors(const void* elements, std::uint64_t first, std::size_t count,
                     Accumulator<Element>* into) {
  const Element* from = static_cast<const Element*>(elements) + first;
  vectorised([=] {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) into[i] = factor_of<Element, Magnitudes>(from[i]);
  });
}

template <class T>
TileRoutines<T> widest_routines() {
#ifdef __x86_64__
  if (simd_level() == SimdLevel::avx512) return routines_for<T, Avx512>;
  if (simd_level() == SimdLevel::avx2) return routines_for<T, Avx2>;
#endif
  return routines_for<T, Portable>;
}

// For a single element, where a tile would be all padding.
template <class T>
T dot_product(const Matrix<T>& a, const Matrix<T>& b, Range depth) {
  std::array<T, longest_packed_run> a_buffer;
  std::array<T, longest_packed_run> b_buffer;
  return vectorised([&] {
    T sum = 0;
    for (std::uint64_t index = 0; index < depth.parts(longest_packed_run); ++index) {
      const Range run = depth.part(index, longest_packed_run);
      const T* left = a.read(0, run, a_buffer.data());
      const T* right = b.read(0, run, b_buffer.data());
      for (std::size_t k = 0; k < run.size; ++k) {
        if constexpr (std::is_integral_v<T>) {
          sum += left[k] * right[k];
        } else {
          sum = std::fma(left[k], right[k], sum);
        }
      }
    }
    return finished(sum);
  });
}

template <class T>
void multiply_as(const ProductOperands& operands, typename Matrix<T>::Convert convert, T* c) {
  const Box whole{{0, operands.m}, {0, operands.n}, {0, operands.k}};
  const Matrix<T> a{operands.a, operands.a_pitch, convert};
  const Matrix<T> b{operands.b, operands.n, convert};
  const Range elements{0, operands.m * operands.n};
  if (elements.size == 0 || operands.k == 0) {
    constexpr std::uint64_t chunk = 1 << 20;
    parallel_for(elements.parts(chunk), [&](std::uint64_t index, unsigned) {
      const Range part = elements.part(index, chunk);
      std::fill_n(c + part.first, part.size, T{0});
    });
  } else if (elements.size == 1) {
    *c = dot_product(a, b, whole.depth);
  } else {
    StagedProduct<T>(widest_routines<T>(), a, b, c, whole).run();
  }
}

template <class Element, bool Magnitudes>
void multiply_elements(const ProductOperands& operands, void* c) {
  using T = Accumulator<Element>;
  if constexpr (sizeof(Element) < sizeof(T) || Magnitudes) {
    multiply_as<T>(operands, convert_factors<Element, Magnitudes>, static_cast<T*>(c));
  } else {
    multiply_as<T>(operands, nullptr, static_cast<T*>(c));
  }
}

template <bool Magnitudes>
void multiply_floats(const ProductOperands& operands, void* c) {
  visit_among<Dtype::f32, Dtype::f64, Dtype::f16, Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2>(
      operands.dtype,
      [&]<class Element>(Element) { multiply_elements<Element, Magnitudes>(operands, c); });
}

}  // namespace
}  // namespace blocked_product

void cpu_product(const ProductOperands& operands, void* c) {
  if (operands.dtype == Dtype::i32) {
    blocked_product::multiply_elements<std::uint32_t, false>(operands, c);
  } else if (operands.dtype == Dtype::i8) {
    blocked_product::multiply_elements<std::int8_t, false>(operands, c);
  } else {
    blocked_product::multiply_floats<false>(operands, c);
  }
}

void cpu_magnitude_product(const ProductOperands& operands, void* c) {
  blocked_product::multiply_floats<true>(operands, c);
}

}  // namespace gridrun
