// The kernels for a launch shape that the user gives. They are right under any geometry, and the
// CPU device runs the same bodies, one call for each thread.
#pragma once

#include <cstdint>

#include "kernels/elementwise.hpp"
#include "kernels/matmul.hpp"
#include "kernels/matmul_rules.hpp"
#include "kernels/split_k.hpp"
#include "kernels/subset_sums.hpp"

namespace gridrun {

// CUDA's blockIdx, threadIdx, gridDim and blockDim.
struct ThreadPlace {
  Dim3 block_index;
  Dim3 thread_index;
  Dim3 grid;
  Dim3 block;
};

// Calls `visit(i)` for this thread's share of an output whose last axis is `extent.x` long.
// Threads stride, so too few of them still cover it, and the surplus do nothing.
template <class Visit>
GRIDRUN_HOST_DEVICE void for_each_element(const ThreadPlace& place, const Dim3& extent,
                                          const Visit& visit) {
  const Dim3 threads{place.grid.x * place.block.x, place.grid.y * place.block.y,
                     place.grid.z * place.block.z};
  const Dim3 own{(place.block_index.x * place.block.x) + place.thread_index.x,
                 (place.block_index.y * place.block.y) + place.thread_index.y,
                 (place.block_index.z * place.block.z) + place.thread_index.z};
  if (threads.y * threads.z == 1 || extent.y * extent.z == 1) {
    const std::uint64_t flat = (((own.z * threads.y) + own.y) * threads.x) + own.x;
    for (std::uint64_t i = flat; i < extent.volume(); i += threads.volume()) visit(i);
    return;
  }
  for (std::uint64_t z = own.z; z < extent.z; z += threads.z) {
    for (std::uint64_t y = own.y; y < extent.y; y += threads.y) {
      for (std::uint64_t x = own.x; x < extent.x; x += threads.x) {
        visit((((z * extent.y) + y) * extent.x) + x);
      }
    }
  }
}

template <class Functor>
struct PlainElementwise {
  Functor functor;
  ElementwiseArguments arguments;

  GRIDRUN_HOST_DEVICE void operator()(std::uint64_t i) const {
    using T = Functor::Element;
    const T a = static_cast<const T*>(arguments.a)[i];
    if constexpr (Functor::reads_b) {
      static_cast<T*>(arguments.c)[i] = functor(a, static_cast<const T*>(arguments.b)[i]);
    } else {
      static_cast<T*>(arguments.c)[i] = functor(a);
    }
  }
};

template <class T>
struct PlainMatmul {
  MatmulArguments arguments;
  KRanges ranges{arguments.k, arguments.split_k};

  GRIDRUN_HOST_DEVICE void operator()(std::uint64_t i) const {
    using namespace arithmetic;
    const T* const row = static_cast<const T*>(arguments.a) + (i / arguments.n * arguments.k);
    const T* const column = static_cast<const T*>(arguments.b) + (i % arguments.n);
    Wide<T> total = 0;
    for (std::uint64_t range = 0; range < ranges.count(); ++range) {
      Wide<T> sum = 0;
      for (std::uint64_t k = ranges.begin(range); k < ranges.end(range); ++k) {
        sum = multiply_add(widen(row[k]), widen(column[k * arguments.n]), sum);
      }
      total += sum;
    }
    if constexpr (is_narrow_float<T>) {
      if (arguments.f32_output) {
        static_cast<float*>(arguments.c)[i] = narrow<float>(total);
        return;
      }
    }
    static_cast<ProductElement<T>*>(arguments.c)[i] = narrow<ProductElement<T>>(total);
  }
};

template <class T>
struct PlainSubsetSums {
  SubsetSumsArguments arguments;

  GRIDRUN_HOST_DEVICE void operator()(std::uint64_t subset) const {
    using namespace arithmetic;
    Wide<T> weight = 0;
    Wide<T> profit = 0;
    for (unsigned item = 0; item < arguments.items; ++item) {
      if (((subset >> (arguments.items - 1 - item)) & 1U) == 0) continue;
      weight += widen(static_cast<const T*>(arguments.weights)[item]);
      profit += widen(static_cast<const T*>(arguments.profits)[item]);
    }
    static_cast<T*>(arguments.total_weight)[subset] = narrow<T>(weight);
    static_cast<T*>(arguments.total_profit)[subset] = narrow<T>(profit);
  }
};

// Each calls `visitor(body)`, where `body(i)` computes output element i.

template <class Visitor>
void visit_plain_body(const ElementwiseArguments& arguments, const Visitor& visitor) {
  visit_functor(arguments, [&]<class Functor>(Functor functor) {
    visitor(PlainElementwise<Functor>{functor, arguments});
  });
}

template <class Visitor>
void visit_plain_body(const MatmulArguments& arguments, const Visitor& visitor) {
  visit_among<Dtype::f32, Dtype::f64, Dtype::i32, Dtype::f16, Dtype::bf16, Dtype::f8e4m3,
              Dtype::f8e5m2, Dtype::i8>(arguments.dtype,
                                        [&]<class T>(T) { visitor(PlainMatmul<T>{arguments}); });
}

template <class Visitor>
void visit_plain_body(const SubsetSumsArguments& arguments, const Visitor& visitor) {
  visit_among<Dtype::f32, Dtype::f64, Dtype::i32, Dtype::i64>(
      arguments.dtype, [&]<class T>(T) { visitor(PlainSubsetSums<T>{arguments}); });
}

template <class Arguments>
void launch_plain(LaunchStream queue, const LaunchShape& shape, const Dim3& extent,
                  const Arguments& arguments);

}  // namespace gridrun
