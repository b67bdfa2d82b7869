#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "numeric/half.hpp"

namespace gridrun {

// tf32 is a mode of matmul, not of storage: its arrays are f32.
enum class Dtype : std::uint8_t { f32, f64, f16, bf16, i32, i64, u32, u8, tf32 };

constexpr Dtype stored_as(Dtype dtype) { return dtype == Dtype::tf32 ? Dtype::f32 : dtype; }

template <class T>
constexpr bool is_half = std::is_same_v<T, F16> || std::is_same_v<T, Bf16>;

// Calls `visitor(T{})` with the C++ type that stores `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype dtype, const Visitor& visitor) {
  switch (dtype) {
    case Dtype::f64: return visitor(double{});
    case Dtype::f16: return visitor(F16{});
    case Dtype::bf16: return visitor(Bf16{});
    case Dtype::i32: return visitor(std::int32_t{});
    case Dtype::i64: return visitor(std::int64_t{});
    case Dtype::u32: return visitor(std::uint32_t{});
    case Dtype::u8: return visitor(std::uint8_t{});
    case Dtype::f32:
    case Dtype::tf32: break;
  }
  return visitor(float{});
}

constexpr std::size_t size_of(Dtype dtype) {
  return visit_dtype(dtype, [](auto element) { return sizeof element; });
}

constexpr bool is_integer(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(T) { return std::is_integral_v<T>; });
}

std::string_view name_of(Dtype dtype);

// Takes gridrun's, NumPy's and C's spellings, in any letter case.
std::optional<Dtype> parse_dtype(std::string_view spelling);
std::vector<std::string_view> dtype_spellings();

}  // namespace gridrun
