// The element types of arrays. A dtype is a name in `Dtype` and a row of `dtype_table`; all other
// code reads the row, or is a template over the row's C++ type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "numeric/half.hpp"

namespace gridrun {

// In the order of the table's rows. tf32 is a mode of matmul: its arrays are f32.
enum class Dtype : std::uint8_t { f32, f64, f16, bf16, i32, i64, u32, u8, tf32 };

struct DtypeInfo {
  std::string_view name;
  std::string_view spellings;  // NumPy's, PyTorch's and C's, between commas
  std::string_view cpp_name;   // as a user's kernel names the type
  double rtol = 0;             // for a float that a user's kernel computed, by default
  // Guard zones hold values from 2 to below this: small enough that adding to one changes it.
  int guard_limit = 120;
  std::optional<Dtype> storage;  // of a mode, whose arrays have another dtype
  // These follow from the C++ type.
  std::size_t size = 0;
  bool is_integer = false;
  bool is_signed = true;
};

template <class T>
struct DtypeRow {
  using Element = T;
  DtypeInfo info;

  constexpr explicit DtypeRow(DtypeInfo given) : info(given) {
    info.size = sizeof(T);
    info.is_integer = std::is_integral_v<T>;
    info.is_signed = !std::is_unsigned_v<T>;
  }
};

inline constexpr std::tuple dtype_table = {
    DtypeRow<float>({"f32", "float32,float,single", "float", 1e-5}),
    DtypeRow<double>({"f64", "float64,double", "double", 1e-12}),
    DtypeRow<F16>({"f16", "float16,half", "__half", 2e-3}),
    DtypeRow<Bf16>({"bf16", "bfloat16", "__nv_bfloat16", 1.6e-2}),
    DtypeRow<std::int32_t>({"i32", "int32,int,int32_t", "int", 0, 1 << 20}),
    DtypeRow<std::int64_t>({"i64", "int64,long,long long,int64_t", "long long", 0, 1 << 20}),
    DtypeRow<std::uint32_t>(
        {"u32", "uint32,uint,unsigned,unsigned int,uint32_t", "unsigned int", 0, 1 << 20}),
    DtypeRow<std::uint8_t>({"u8", "uint8,uint8_t,unsigned char,ubyte", "unsigned char"}),
    DtypeRow<float>({.name = "tf32", .storage = Dtype::f32}),
};

inline constexpr auto dtype_infos =
    std::apply([](const auto&... rows) { return std::array{rows.info...}; }, dtype_table);

constexpr const DtypeInfo& info_of(Dtype dtype) {
  return dtype_infos[static_cast<std::size_t>(dtype)];
}
constexpr std::string_view name_of(Dtype dtype) { return info_of(dtype).name; }
constexpr std::size_t size_of(Dtype dtype) { return info_of(dtype).size; }
constexpr bool is_integer(Dtype dtype) { return info_of(dtype).is_integer; }
constexpr Dtype stored_as(Dtype dtype) { return info_of(dtype).storage.value_or(dtype); }

template <class T>
constexpr bool is_half = std::is_same_v<T, F16> || std::is_same_v<T, Bf16>;

// Calls `visitor(T{})` with the C++ type that stores `dtype`.
template <std::size_t Row = 0, class Visitor>
constexpr decltype(auto) visit_dtype(Dtype dtype, const Visitor& visitor) {
  if constexpr (Row + 1 < dtype_infos.size()) {
    if (static_cast<std::size_t>(dtype) != Row) return visit_dtype<Row + 1>(dtype, visitor);
  }
  return visitor(typename std::tuple_element_t<Row, decltype(dtype_table)>::Element{});
}

// Those that an array can have: all but the modes.
std::vector<Dtype> storage_dtypes();

// Takes any of a dtype's spellings, in any letter case.
std::optional<Dtype> parse_dtype(std::string_view spelling);
// gridrun's own names come first.
std::vector<std::string_view> dtype_spellings();

}  // namespace gridrun
