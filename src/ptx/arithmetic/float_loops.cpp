// The common floating-point instructions, for a whole warp at once, on the processor's own floats.
#include <algorithm>
#include <cfenv>

#include "numeric/half.hpp"
#include "ptx/arithmetic/loop.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

template <class T>
struct FloatLane {
  static T add(T a, T b) { return a + b; }
  static T sub(T a, T b) { return a - b; }
  static T mul(T a, T b) { return a * b; }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
  static T div(T a, T b) { return a / b; }
  static T rcp(T a) { return 1 / a; }
  static T sqrt(T a) { return std::sqrt(a); }
  static T neg(T a) { return -a; }
  static T abs(T a) { return std::abs(a); }
  static T rint(T a) { return std::nearbyint(a); }
  static T saturate(T a) { return a > 0 ? std::min(a, T{1}) : 0; }
  static T max(T a, T b) { return -min(-a, -b); }
  static T min(T a, T b) {
    const T either_zero = std::bit_cast<T>(std::bit_cast<Slot<T>>(a) | std::bit_cast<Slot<T>>(b));
    const T smaller = a < b ? a : b;
    const T number = std::isnan(b) ? a : smaller;
    return a == b ? either_zero : number;
  }
  template <class From>
  static T from(From a) {
    return static_cast<T>(a);
  }
  // The caller keeps NaN away.
  static std::int32_t truncate(T a) {
    constexpr T limit = 0x1p31;
    const auto within = static_cast<std::int32_t>(std::abs(a) < limit ? a : -limit);
    return a >= limit ? std::numeric_limits<std::int32_t>::max() : within;
  }
  static std::uint32_t truncate_unsigned(T a) {
    const std::uint32_t upper = truncate(a - T{0x1p31});
    return a >= T{0x1p31} ? upper + 0x80000000 : std::max(truncate(a), 0);
  }
  static std::int32_t to_integer(T a) { return truncate(rint(a)); }
};

float flush_float(float a) { return std::abs(a) < std::numeric_limits<float>::min() ? 0.0F : a; }

std::uint32_t copy_float_sign(std::uint32_t sign, std::uint32_t size) {
  return (sign & 0x80000000) | (size & 0x7fffffff);
}

// The last bit is set if the result is inexact, so that it can be rounded again.
float fma_rounded_to_odd(float a, float b, float c) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double c_part = sum - product;
  const double lost = (product - (sum - c_part)) + (c - c_part);
  const auto nearest = static_cast<float>(sum);
  const double excess = (sum - nearest) + lost;
  const double outwards = sum < 0 ? -excess : excess;
  const std::uint32_t truncated = std::bit_cast<std::uint32_t>(nearest) - (outwards < 0 ? 1 : 0);
  return std::bit_cast<float>(truncated | (std::abs(excess) > 0 ? 1 : 0));
}

// f32 has enough bits that a sum or a product of 16-bit floats can be rounded twice.
template <class Half>
struct HalfLane {
  using Word = std::uint32_t;

  static float widen(Word bits) { return to_float(Half{static_cast<std::uint16_t>(bits)}); }
  static Word narrow(float value) {
    const Word bits = std::is_same_v<Half, F16> ? to_f16(value).bits : to_bf16(value).bits;
    return std::isnan(value) ? 0x7fff : bits;
  }
  static Word narrow_two(float high, float low) { return narrow(high) << 16 | narrow(low); }

  template <auto Function, class... Source>
  static Word one(Source... bits) {
    return narrow(Function(widen(bits)...));
  }
  template <auto Function, class... Source>
  static Word two(Source... bits) {
    return one<Function>(bits >> 16 ...) << 16 | one<Function>(bits...);
  }
};

// Runs a loop in the form's rounding mode.
template <WarpFunction Loop>
void rounding_as_told(const Form& form, const Operands& operands) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  // The compiler must not see inside, or it could move arithmetic across the change of mode.
  const volatile WarpFunction opaque = Loop;
  std::fesetround(modes.at(static_cast<std::size_t>(form.rounding)));
  opaque(form, operands);
  std::fesetround(FE_TONEAREST);
}

template <WarpFunction Loop>
void add_rounding_loops(LoopTable& table, const std::string& nearest, const std::string& rest) {
  const std::string opcode = nearest.substr(0, nearest.find(' '));
  const char* directed = nearest.ends_with('i') ? " rzi|rmi|rpi " : " rz|rm|rp ";
  add_loop(table, nearest + " " + rest, Loop);
  add_loop(table, opcode + directed + rest, rounding_as_told<Loop>);
}

template <class T, class Exception>
void add_ieee_loops(LoopTable& table, const std::string& ftz, const std::string& type) {
  using Lanes = FloatLane<T>;
  const std::string rest = ftz + type;
  add_rounding_loops<loop<Lanes::add, Exception>>(table, "add rn?", rest);
  add_rounding_loops<loop<Lanes::sub, Exception>>(table, "sub rn?", rest);
  add_rounding_loops<loop<Lanes::mul, Exception>>(table, "mul rn?", rest);
  add_rounding_loops<loop<Lanes::fma, Exception>>(table, "fma|mad rn", rest);
  add_rounding_loops<loop<Lanes::div, Exception>>(table, "div rn", rest);
  add_rounding_loops<loop<Lanes::rcp, Exception>>(table, "rcp rn", rest);
  add_rounding_loops<loop<Lanes::sqrt, Exception>>(table, "sqrt rn", rest);
  add_rounding_loops<loop<Lanes::rint, Exception>>(table, "cvt rni", rest + " " + type);
  add_loop(table, "cvt " + ftz + "sat " + type + " " + type, loop<Lanes::saturate, Exception>);
  add_loop(table, "neg " + rest, loop<Lanes::neg, Exception>);
  add_loop(table, "abs " + rest, loop<Lanes::abs, Exception>);
  add_loop(table, "min " + rest, loop<Lanes::min, Exception>);
  add_loop(table, "max " + rest, loop<Lanes::max, Exception>);
}

template <class T>
void add_integer_conversion_loops(LoopTable& table, const std::string& type) {
  using Lanes = FloatLane<T>;
  add_rounding_loops<loop<Lanes::template from<std::int32_t>>>(table, "cvt rn", type + " s32");
  add_loop(table, "cvt rn " + type + " u32", loop<Lanes::template from<std::uint32_t>>);
  add_loop(table, "cvt rn " + type + " u16", loop<Lanes::template from<std::uint16_t>>);
  add_loop(table, "cvt rn " + type + " s64", loop<Lanes::template from<std::int64_t>>);
  add_rounding_loops<loop<Lanes::to_integer, AnyNan>>(table, "cvt rni", "s32 " + type);
  add_loop(table, "cvt rzi u32 " + type, loop<Lanes::truncate_unsigned, AnyNan>);
  add_loop(table, "cvt rzi s32 " + type, loop<Lanes::truncate, AnyNan>);
}

template <class Half, auto Function, class... Source>
void add_half_loop(LoopTable& table, const std::string& pattern) {
  add_loop(table, pattern, loop<HalfLane<Half>::template one<Function, Source...>>);
  add_loop(table, pattern + "x2", loop<HalfLane<Half>::template two<Function, Source...>>);
}

template <class Half>
void add_half_loops(LoopTable& table, const std::string& type) {
  using Lanes = HalfLane<Half>;
  using Single = FloatLane<float>;
  using Word = std::uint32_t;
  add_half_loop<Half, Single::add, Word, Word>(table, "add rn? " + type);
  add_half_loop<Half, Single::sub, Word, Word>(table, "sub rn? " + type);
  add_half_loop<Half, Single::mul, Word, Word>(table, "mul rn? " + type);
  add_half_loop<Half, fma_rounded_to_odd, Word, Word, Word>(table, "fma rn " + type);
  add_half_loop<Half, Single::min, Word, Word>(table, "min " + type);
  add_half_loop<Half, Single::max, Word, Word>(table, "max " + type);
  add_loop(table, "cvt f32 " + type, loop<Lanes::widen, AnyNan>);
  add_loop(table, "cvt rn " + type + " f32", loop<Lanes::narrow>);
  add_loop(table, "cvt rn " + type + "x2 f32", loop<Lanes::narrow_two>);
}

}  // namespace

void add_float_loops(LoopTable& table) {
  add_ieee_loops<float, NoException>(table, "", "f32");
  add_ieee_loops<float, Tiny>(table, "ftz ", "f32");
  add_ieee_loops<double, AnyNan>(table, "", "f64");
  add_integer_conversion_loops<float>(table, "f32");
  add_integer_conversion_loops<double>(table, "f64");
  add_half_loops<F16>(table, "f16");
  add_half_loops<Bf16>(table, "bf16");
  add_loop(table, "setp FLOAT_ORDER f32", compare_loop<float>);
  add_loop(table, "setp FLOAT_ORDER ftz f32", compare_loop<float, flush_float>);
  add_loop(table, "setp FLOAT_ORDER f64", compare_loop<double>);
  add_loop(table, "cvt rzi ftz s32 f32", loop<FloatLane<float>::truncate, AnyNan>);
  add_loop(table, "copysign f32", loop<copy_float_sign>);
  add_loop(table, "cvt f64 f32", loop<FloatLane<double>::from<float>, AnyNan>);
  add_loop(table, "cvt rn f32 f64", loop<FloatLane<float>::from<double>, AnyNan>);
}

}  // namespace gridrun::ptx::arithmetic
