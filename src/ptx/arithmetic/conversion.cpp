// cvt.
#include <algorithm>

#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/soft_float.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

// .ftz applies to f32 alone, and the GPU leaves it out on the way to f16.
bool flushes(const Form& form, FloatFormat format) {
  return form.has("ftz") && format == f32 && form.type().format != f16;
}

Real converted_operand(const Form& form, Bits bits) {
  const FloatFormat format = form.types[1].format;
  const Real value = decode(flushed(bits, format, flushes(form, format)), format);
  return form.rounds_to_integer ? rounded_to_integer(value, form.rounding) : value;
}

Bits converted_result(const Form& form, const Real& value) {
  const FloatFormat format = form.type().format;
  Bits bits = encode(value, format, form.rounding, flushes(form, format));
  if (form.has("satfinite") && value.kind != Real::nan) {
    bits = (bits & format.sign()) | std::min(magnitude_of(bits, format), format.largest());
  }
  return clamped(bits, format, form);
}

Bits integer_to_integer(const Form& form, Lane& x) {
  return form.has("sat") ? saturated(value_of(x.a, form.types[1]), form.type()) : x.a;
}

Bits integer_to_float(const Form& form, Lane& x) {
  const bool negative = value_of(x.a, form.types[1]) < 0;
  return converted_result(form, {negative ? -x.a : x.a, 0, negative});
}

Bits float_to_integer(const Form& form, Lane& x) {
  const Type& to = form.type();
  const Real value = converted_operand(form, x.a);
  if (value.kind == Real::nan) {
    return to.width == 64 || form.types[1].width == 64 ? Bits{1} << (to.width - 1) : 0;
  }
  const Uint128 size = value.kind == Real::infinite
                           ? Uint128{1} << 64
                           : value.significand << std::min(value.exponent, 64);
  return saturated(value.negative ? -static_cast<Int128>(size) : static_cast<Int128>(size), to);
}

// Keeps the sign and the top of the payload.
Bits converted_nan(Bits nan, FloatFormat from, FloatFormat to) {
  const Bits payload = nan << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
  return quieted((nan & from.sign() ? to.sign() : 0) | to.infinity() | payload, to);
}

Bits convert_float(const Form& form, Bits bits) {
  const FloatFormat to = form.types[0].format;
  const FloatFormat from = form.types[1].format;
  if (is_nan(bits, from) && (from == f64 || to == f64)) {
    return clamped(converted_nan(flushes(form, from) ? default_nan(from) : bits, from, to), to,
                   form);
  }
  return converted_result(form, converted_operand(form, bits));
}

Bits float_to_float(const Form& form, Lane& x) {
  const FloatFormat to = form.types[0].format;
  const FloatFormat from = form.types[1].format;
  // These only move bits, so a NaN stays as it is.
  const bool plain = form.flags == 0 && !form.rounds_to_integer;
  if (plain && from == to && form.type().width > 16) return x.a;
  if (plain && from == bf16 && to == f32) return x.a << 16;
  return convert_float(form, x.a);
}

Bits to_tf32(const Form& form, Lane& x) {
  return convert_float(form, x.a) << (f32.fraction_bits - tf32.fraction_bits);
}

// The GPU does this in integers, which cuts a NaN short, and .satfinite takes one from that too.
Bits to_tf32_away(const Form& form, Lane& x) {
  constexpr Bits step = Bits{1} << (f32.fraction_bits - tf32.fraction_bits);
  const auto is_finite = [](Bits bits) { return magnitude_of(bits, f32) < f32.infinity(); };
  const Bits cut = (is_finite(x.a) ? x.a + (step / 2) : x.a) & -step;
  return form.has("satfinite") && !is_finite(cut) ? cut - step : cut;
}

Bits two_to_pair(const Form& form, Lane& x) {
  return convert_float(form, x.a) << form.type().width | convert_float(form, x.b);
}

Bits pair_to_pair(const Form& form, Lane& x) {
  const int width = form.types[1].width;
  Lane halves{x.a >> width, x.a & low_bits(width)};
  return two_to_pair(form, halves);
}

Bits pack_integers(const Form& form, Lane& x) {
  const Type& to = form.type();
  const auto part = [&](Bits bits) { return saturated(as_signed(bits), to) & low_bits(to.width); };
  return (x.c << to.width | part(x.a)) << to.width | part(x.b);
}

constexpr auto conversion_rows = std::to_array<Definition>({
    {"cvt ANY_INTEGER ANY_INTEGER", "0=1", integer_to_integer},
    // .sat is only for a destination that cannot hold every source.
    {"cvt sat s8 u8", "0=1", integer_to_integer},
    {"cvt sat u8|s8|s16 u16", "0=1", integer_to_integer},
    {"cvt sat u8|u16|s8|s16|s32 u32", "0=1", integer_to_integer},
    {"cvt sat u8|u16|u32|s8|s16|s32|s64 u64", "0=1", integer_to_integer},
    {"cvt sat u8|u16|u32|u64 s8", "0=1", integer_to_integer},
    {"cvt sat u8|u16|u32|u64|s8 s16", "0=1", integer_to_integer},
    {"cvt sat u8|u16|u32|u64|s8|s16 s32", "0=1", integer_to_integer},
    {"cvt sat u8|u16|u32|u64|s8|s16|s32 s64", "0=1", integer_to_integer},
    {"cvt ROUND ftz? sat? f32 ANY_INTEGER", "0=1", integer_to_float},
    {"cvt ROUND sat? f16|f64 ANY_INTEGER", "0=1", integer_to_float},
    {"cvt ROUND bf16 ANY_INTEGER", "0=1", integer_to_float},
    {"cvt ROUND_INTEGER ftz? sat? ANY_INTEGER f32", "0=1", float_to_integer},
    {"cvt ROUND_INTEGER sat? ANY_INTEGER f16|f64", "0=1", float_to_integer},
    {"cvt ROUND_INTEGER ANY_INTEGER bf16", "0=1", float_to_integer},
    {"cvt ROUND_INTEGER? sat? f16 f16", "0=1", float_to_float},
    {"cvt ROUND_INTEGER? bf16 bf16", "0=1", float_to_float},
    {"cvt ROUND_INTEGER? ftz? sat? f32 f32", "0=1", float_to_float},
    {"cvt ROUND_INTEGER? sat? f64 f64", "0=1", float_to_float},
    {"cvt ftz? sat? f32 f16", "0=1", float_to_float},
    {"cvt ROUND? ftz? f32 bf16", "0=1", float_to_float},
    {"cvt ftz? sat? f64 f32", "0=1", float_to_float},
    {"cvt sat? f64 f16", "0=1", float_to_float},
    {"cvt ROUND? f64 bf16", "0=1", float_to_float},
    {"cvt ROUND ftz? sat? f32 f64", "0=1", float_to_float},
    {"cvt ROUND ftz? sat? f16 f32", "0=1", float_to_float},
    {"cvt ROUND ftz? bf16 f32", "0=1", float_to_float},
    {"cvt ROUND sat? f16 f64", "0=1", float_to_float},
    {"cvt ROUND bf16 f64", "0=1", float_to_float},
    {"cvt ROUND? f16 bf16", "0=1", float_to_float},
    {"cvt ROUND? bf16 f16", "0=1", float_to_float},
    {"cvt rn|rz relu? satfinite? f16|bf16 f32", "0=1", float_to_float},
    {"cvt rn|rz relu? satfinite? f16x2|bf16x2 f32", "0=11", two_to_pair},
    {"cvt rna satfinite? tf32 f32", "0=1", to_tf32_away},
    {"cvt rn|rz relu? tf32 f32", "0=1", to_tf32},
    {"cvt rn satfinite relu? e4m3x2|e5m2x2 f32", "0=11", two_to_pair},
    {"cvt rn satfinite relu? e4m3x2|e5m2x2 f16x2", "0=1", pair_to_pair},
    {"cvt rn relu? f16x2 e4m3x2|e5m2x2", "0=1", pair_to_pair},
    {"cvt pack sat u16|s16 s32", "u=11", pack_integers},
    {"cvt pack sat u2|s2|u4|s4|u8|s8 s32 b32", "u=112", pack_integers},
});

}  // namespace

std::span<const Definition> conversion_definitions() { return conversion_rows; }

}  // namespace gridrun::ptx::arithmetic
