// Floating-point arithmetic that IEEE 754 defines, with the GPU's NaNs.
#include <initializer_list>

#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/soft_float.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

// rcp.rn.ftz.f64 is legal, but the GPU keeps its subnormals.
bool flushes_subnormals(const Form& form) { return form.has("ftz") && form.type().format != f64; }

Bits operand_bits(const Form& form, Bits bits) {
  return flushed(bits, form.type().format, flushes_subnormals(form));
}

Real operand(const Form& form, Bits bits) {
  return decode(operand_bits(form, bits), form.type().format);
}

// Only f64 keeps a NaN's payload: that of the first among `operands`.
Bits rounded(const Form& form, const Real& result, std::initializer_list<Bits> operands) {
  const FloatFormat format = form.type().format;
  if (result.kind == Real::nan && format == f64) {
    for (const Bits bits : operands) {
      if (is_nan(bits, f64)) return quieted(bits, f64);
    }
  }
  return clamped(encode(result, format, form.rounding, flushes_subnormals(form)), format, form);
}

template <bool Subtract>
Bits add_floats(const Form& form, Lane& x) {
  Real b = operand(form, x.b);
  b.negative = b.negative != Subtract;
  return rounded(form, sum_of(operand(form, x.a), b, form.rounding), {x.b, x.a});
}

Bits multiply_floats(const Form& form, Lane& x) {
  return rounded(form, product_of(operand(form, x.a), operand(form, x.b)), {x.b, x.a});
}

Bits fuse_floats(const Form& form, Lane& x) {
  if (form.type().format == f64) return fused_f64(x.a, x.b, x.c, form.rounding);
  // The NaN with which tensor copies fill what lies out of bounds.
  constexpr Bits out_of_bounds = 0x7ff7;
  const auto is_filling = [&](Bits bits) { return magnitude_of(bits, f16) == out_of_bounds; };
  if (form.has("oob") && (is_filling(x.a) || is_filling(x.b))) return 0;
  const Real product = product_of(operand(form, x.a), operand(form, x.b));
  return rounded(form, sum_of(product, operand(form, x.c), form.rounding), {});
}

Bits divide_floats(const Form& form, Lane& x) {
  return rounded(form, quotient_of(operand(form, x.a), operand(form, x.b)), {x.a, x.b});
}

Bits reciprocal(const Form& form, Lane& x) {
  return rounded(form, quotient_of(Real{1}, operand(form, x.a)), {x.a});
}

Bits square_root(const Form& form, Lane& x) {
  return rounded(form, square_root_of(operand(form, x.a)), {x.a});
}

template <bool Negate>
Bits change_sign(const Form& form, Lane& x) {
  Real a = operand(form, x.a);
  a.negative = Negate && !a.negative;
  return rounded(form, a, {x.a});
}

Bits copy_sign(const Form& form, Lane& x) {
  const FloatFormat format = form.type().format;
  return (x.a & format.sign()) | magnitude_of(x.b, format);
}

template <bool Smaller>
Bits pick_float(const Form& form, Lane& x) {
  const FloatFormat format = form.type().format;
  const Bits sign = form.has("xorsign") ? (x.a ^ x.b) & format.sign() : 0;
  const Bits kept = form.has("abs") ? format.sign() - 1 : ~Bits{0};
  const Bits a = operand_bits(form, x.a) & kept;
  const Bits b = operand_bits(form, x.b) & kept;
  const Outcome outcome = compare_floats(a, b, format);
  if (outcome == equal) return sign | (Smaller ? a | b : a & b);  // -0 counts as below +0
  if (outcome != unordered) return sign | ((outcome == less) == Smaller ? a : b);
  const Bits other = is_nan(a, format) ? b : a;
  if (!form.has("NaN") && !is_nan(other, format)) return sign | other;
  return rounded(form, decode(default_nan(format), format), {b, a});
}

Bits test_property(const Form& form, Lane& x) {
  const FloatFormat format = form.type().format;
  const Real::Class kind = decode(x.a, format).kind;
  const bool subnormal = flushed(x.a, format) != x.a;
  const bool holds = (form.has("finite") && kind == Real::finite) ||
                     (form.has("infinite") && kind == Real::infinite) ||
                     (form.has("number") && kind != Real::nan) ||
                     (form.has("notanumber") && kind == Real::nan) ||
                     (form.has("normal") && kind == Real::finite && !subnormal) ||
                     (form.has("subnormal") && subnormal);
  return holds ? 1 : 0;
}

constexpr LaneFunction float_add = each_element<add_floats<false>>;
constexpr LaneFunction float_sub = each_element<add_floats<true>>;
constexpr LaneFunction float_mul = each_element<multiply_floats>;
constexpr LaneFunction float_fma = each_element<fuse_floats>;
constexpr LaneFunction float_abs = each_element<change_sign<false>>;
constexpr LaneFunction float_neg = each_element<change_sign<true>>;
constexpr LaneFunction float_min = each_element<pick_float<true>>;
constexpr LaneFunction float_max = each_element<pick_float<false>>;

constexpr auto float_rows = std::to_array<Definition>({
    {"add ROUND? ftz? sat? f32", "0=00", float_add},
    {"add ROUND? f64", "0=00", float_add},
    {"add rn? ftz? sat? F16", "0=00", float_add},
    {"add rn? BF16", "0=00", float_add},
    {"sub ROUND? ftz? sat? f32", "0=00", float_sub},
    {"sub ROUND? f64", "0=00", float_sub},
    {"sub rn? ftz? sat? F16", "0=00", float_sub},
    {"sub rn? BF16", "0=00", float_sub},
    {"mul ROUND? ftz? sat? f32", "0=00", float_mul},
    {"mul ROUND? f64", "0=00", float_mul},
    {"mul rn? ftz? sat? F16", "0=00", float_mul},
    {"mul rn? BF16", "0=00", float_mul},
    {"fma|mad ROUND ftz? sat? f32", "0=000", float_fma},
    {"fma|mad ROUND f64", "0=000", float_fma},
    {"fma rn ftz? sat|relu? F16", "0=000", float_fma},
    {"fma rn oob sat|relu? F16", "0=000", float_fma},
    {"fma rn oob? relu? BF16", "0=000", float_fma},
    {"div ROUND ftz? f32", "0=00", divide_floats},
    {"div ROUND f64", "0=00", divide_floats},
    {"rcp ROUND ftz? f32|f64", "0=0", reciprocal},
    {"sqrt ROUND ftz? f32", "0=0", square_root},
    {"sqrt ROUND f64", "0=0", square_root},
    {"abs ftz? f32|F16", "0=0", float_abs},
    {"abs f64|BF16", "0=0", float_abs},
    {"neg ftz? f32|F16", "0=0", float_neg},
    {"neg f64|BF16", "0=0", float_neg},
    {"min ftz? NaN? f32|F16", "0=00", float_min},
    {"min ftz? NaN? xorsign abs f32|F16", "0=00", float_min},
    {"min NaN? BF16", "0=00", float_min},
    {"min NaN? xorsign abs BF16", "0=00", float_min},
    {"min f64", "0=00", float_min},
    {"max ftz? NaN? f32|F16", "0=00", float_max},
    {"max ftz? NaN? xorsign abs f32|F16", "0=00", float_max},
    {"max NaN? BF16", "0=00", float_max},
    {"max NaN? xorsign abs BF16", "0=00", float_max},
    {"max f64", "0=00", float_max},
    {"copysign f32|f64", "0=00", copy_sign},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "p=0", test_property},
});

}  // namespace

std::span<const Definition> float_definitions() { return float_rows; }

}  // namespace gridrun::ptx::arithmetic
