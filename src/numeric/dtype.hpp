// The element types of arrays. A dtype is a name in `Dtype` and a row of `dtype_table`; all other
// code reads the row, or is a template over the row's C++ type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "numeric/fp8.hpp"
#include "numeric/half.hpp"

namespace gridrun {

// In the order of the table's rows. tf32 and f16x3 are modes of matmul: their arrays are f32.
// clang-format off
enum class Dtype : std::uint8_t {
  f32, f64, f16, bf16, i32, i64, u32, u8, tf32, i8, i16, u16, u64, boolean, f8e4m3, f8e5m2, f16x3,
};
// clang-format on

// Stores a bool. Poison, guards and faulty kernels leave other bytes than 0 and 1, which a C++ bool
// must never hold. This is an unsigned integer of one byte, yet another type than u8's.
using Bool = char8_t;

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
    DtypeRow<std::int8_t>({"i8", "int8,int8_t,signed char,char,byte", "signed char"}),
    DtypeRow<std::int16_t>({"i16", "int16,short,int16_t", "short", 0, 1 << 14}),
    DtypeRow<std::uint16_t>(
        {"u16", "uint16,ushort,unsigned short,uint16_t", "unsigned short", 0, 1 << 14}),
    DtypeRow<std::uint64_t>({"u64", "uint64,ulong,unsigned long,unsigned long long,uint64_t,size_t",
                             "unsigned long long", 0, 1 << 20}),
    DtypeRow<Bool>({"bool", "bool_,boolean", "bool"}),
    // An 8-bit float's tolerance lets a result be the neighbour of the wanted one.
    DtypeRow<F8E4M3>({"f8e4m3", "float8_e4m3fn,e4m3,f8_e4m3,fp8_e4m3,__nv_fp8_e4m3",
                      "__nv_fp8_e4m3", 0.125, 16}),
    DtypeRow<F8E5M2>(
        {"f8e5m2", "float8_e5m2,e5m2,f8_e5m2,fp8_e5m2,__nv_fp8_e5m2", "__nv_fp8_e5m2", 0.25, 8}),
    DtypeRow<float>({.name = "f16x3", .storage = Dtype::f32}),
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
// The floats that are only stored: their arithmetic happens in f32.
template <class T>
constexpr bool is_narrow_float = is_half<T> || is_fp8<T>;

template <Dtype Named>
using ElementOf =
    std::tuple_element_t<static_cast<std::size_t>(Named), decltype(dtype_table)>::Element;

// Calls `visitor(T{})` with the C++ type that stores `dtype`.
template <std::size_t Row = 0, class Visitor>
constexpr decltype(auto) visit_dtype(Dtype dtype, const Visitor& visitor) {
  if constexpr (Row + 1 < dtype_infos.size()) {
    if (static_cast<std::size_t>(dtype) != Row) return visit_dtype<Row + 1>(dtype, visitor);
  }
  return visitor(ElementOf<static_cast<Dtype>(Row)>{});
}

// The same, where `dtype` is stored as one of those listed. No code is made for the others.
template <Dtype First, Dtype... Others, class Visitor>
constexpr decltype(auto) visit_among(Dtype dtype, const Visitor& visitor) {
  if (stored_as(dtype) != First) {
    if constexpr (sizeof...(Others) > 0) {
      return visit_among<Others...>(dtype, visitor);
    } else {
      throw std::logic_error("a dtype reached code that was not made for it");
    }
  }
  return visitor(ElementOf<First>{});
}

// Those that an array can have: all but the modes.
std::vector<Dtype> storage_dtypes();

// Takes any of a dtype's spellings, in any letter case.
std::optional<Dtype> parse_dtype(std::string_view spelling);
// gridrun's own names come first.
std::vector<std::string_view> dtype_spellings();

}  // namespace gridrun
