// The kernels' arithmetic: integers wrap, bools stop at 1, floats round to nearest even, and a NaN
// is stored as the positive quiet NaN. The CPU references in src/ops/ state the same rules on their
// own.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/host_device.hpp"
#include "numeric/dtype.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace gridrun::arithmetic {

template <class T, class Bits>
GRIDRUN_HOST_DEVICE T from_bits(Bits bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// The type that a T is computed in: f32 for the narrow floats, and unsigned so as to wrap.
template <class T>
using Wide = std::conditional_t<
    is_narrow_float<T>, float,
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>, T>>;

template <class T>
GRIDRUN_HOST_DEVICE Wide<T> widen(T value) {
  if constexpr (is_half<T>) {  // NOLINT(bugprone-branch-clone): they differ on the device
#ifdef __CUDA_ARCH__
    return std::is_same_v<T, F16> ? __half2float(__ushort_as_half(value.bits))
                                  : __bfloat162float(__ushort_as_bfloat16(value.bits));
#else
    return to_float(value);
#endif
  } else if constexpr (is_fp8<T>) {
    return to_float(value);
  } else {
    return static_cast<Wide<T>>(value);
  }
}

template <class T>
GRIDRUN_HOST_DEVICE T narrow(Wide<T> value) {
  if constexpr (std::is_same_v<T, Bool>) {
    return value != 0 ? 1 : 0;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<T, F8E4M3>) {
    return to_f8e4m3(value);
  } else if constexpr (std::is_same_v<T, F8E5M2>) {
    return to_f8e5m2(value);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? from_bits<float>(std::uint32_t{0x7fc00000}) : value;
  } else if constexpr (std::is_same_v<T, double>) {
    return std::isnan(value) ? from_bits<double>(std::uint64_t{0x7ff8000000000000}) : value;
  } else if constexpr (std::is_same_v<T, F16>) {
#ifdef __CUDA_ARCH__
    return std::isnan(value) ? F16{0x7e00} : F16{__half_as_ushort(__float2half_rn(value))};
#else
    return to_f16(value);
#endif
  } else {
#ifdef __CUDA_ARCH__
    return std::isnan(value) ? Bf16{0x7fc0}
                             : Bf16{__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#else
    return to_bf16(value);
#endif
  }
}

template <class W>
GRIDRUN_HOST_DEVICE W multiply_add(W a, W b, W sum) {
  if constexpr (std::is_integral_v<W>) {
    return (a * b) + sum;
  } else {
    return std::fma(a, b, sum);
  }
}

}  // namespace gridrun::arithmetic
