// Comparing and selecting.
#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/soft_float.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

Outcome compare_values(const Form& form, const Type& type, Bits a, Bits b) {
  if (!type.is_float()) return outcome_of(value_of(a, type), value_of(b, type));
  const auto value = [&](Bits bits) {
    return flushed(bits & low_bits(type.width), type.format, form.has("ftz"));
  };
  return compare_floats(value(a), value(b), type.format);
}

bool element_holds(const Form& form, const Type& type, const Lane& x, int element) {
  const int shift = element * type.width;
  return (form.comparison & compare_values(form, type, x.a >> shift, x.b >> shift)) != 0;
}

bool combined(const Form& form, bool holds, const Lane& x) {
  const bool other = x.c != 0;
  if (form.has("and")) return holds && other;
  if (form.has("or")) return holds || other;
  return form.has("xor") ? holds != other : holds;
}

// The second result is the opposite, or for a packed type the upper element's.
Bits set_predicates(const Form& form, Lane& x) {
  const Type& type = form.type();
  const bool holds = element_holds(form, type, x, 0);
  x.second_result = combined(form, type.count == 2 ? element_holds(form, type, x, 1) : !holds, x);
  return combined(form, holds, x) ? 1 : 0;
}

Bits set_value(const Form& form, Lane& x) {
  const Type& to = form.types[0];
  const Type& from = form.types[1];
  const int width = to.width * to.count / from.count;
  const Bits truth = to.is_float() ? to.format.one() : low_bits(width);
  Bits result = 0;
  for (std::uint8_t i = 0; i < from.count; ++i) {
    if (combined(form, element_holds(form, from, x, i), x)) result |= truth << (i * width);
  }
  return result;
}

Bits select_by_sign(const Form& form, Lane& x) {
  return compare_values(form, form.types[1], x.c, 0) & (greater | equal) ? x.a : x.b;
}

constexpr auto comparison_rows = std::to_array<Definition>({
    {"setp eq|ne LOGIC? BITS", "pp=00L", set_predicates},
    {"setp ORDER LOGIC? s16|s32|s64", "pp=00L", set_predicates},
    {"setp UNSIGNED_ORDER LOGIC? u16|u32|u64", "pp=00L", set_predicates},
    {"setp FLOAT_ORDER LOGIC? ftz? f32|f16x2", "pp=00L", set_predicates},
    {"setp FLOAT_ORDER LOGIC? f64|bf16x2", "pp=00L", set_predicates},
    {"setp FLOAT_ORDER LOGIC? ftz? f16", "p=00L", set_predicates},
    {"setp FLOAT_ORDER LOGIC? bf16", "p=00L", set_predicates},
    {"set eq|ne LOGIC? WORD|f32|f16|bf16 BITS", "0=11L", set_value},
    {"set ORDER LOGIC? WORD|f32|f16|bf16 s16|s32|s64", "0=11L", set_value},
    {"set UNSIGNED_ORDER LOGIC? WORD|f32|f16|bf16 u16|u32|u64", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? ftz? WORD|f32|f16 f32", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? WORD|f32|f16 f64", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? bf16 f16|f32|f64", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? ftz? WORD|u16|s16|f16 f16", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? WORD|u16|s16|bf16 bf16", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? ftz? WORD|f16x2 f16x2", "0=11L", set_value},
    {"set FLOAT_ORDER LOGIC? WORD|bf16x2 bf16x2", "0=11L", set_value},
    {"selp DATA", "0=00p", [](const Form&, Lane& x) { return x.c ? x.a : x.b; }},
    {"slct DATA s32", "0=001", select_by_sign},
    {"slct ftz? DATA f32", "0=001", select_by_sign},
});

}  // namespace

std::span<const Definition> comparison_definitions() { return comparison_rows; }

}  // namespace gridrun::ptx::arithmetic
