// The .approx and .full instructions: the special-function unit, and the scaling that ptxas puts
// around it so that subnormals survive.
#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/loop.hpp"
#include "ptx/arithmetic/soft_float.hpp"
#include "ptx/arithmetic/special_functions.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

using UnitFunction = std::uint32_t (*)(std::uint32_t);

float as_float(Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }

template <UnitFunction Function>
float unit(float a) {
  return as_float(Function(std::bit_cast<std::uint32_t>(a)));
}

bool is_below_normal(float a) { return std::abs(a) < 0x1p-126F; }

float multiply_flushing(float a, float b) {
  if (std::isnormal(a) && std::isnormal(b) && std::abs(a * b) > 0x1p-126F) return a * b;
  const auto value = [](float x) { return decode(flushed(to_slot(x), f32), f32); };
  return as_float(encode(product_of(value(a), value(b)), f32, Rounding::nearest, true));
}

float scale_for_reciprocal(float a) {
  if (is_below_normal(a)) return 0x1p24F;
  return std::abs(a) > 0x1p126F ? 0.25F : 1;
}

float scaled_reciprocal(float a) {
  const float scale = scale_for_reciprocal(a);
  return unit<special::reciprocal>(a * scale) * scale;
}

float scaled_reciprocal_root(float a) {
  constexpr auto root = unit<special::reciprocal_root>;
  return is_below_normal(a) ? root(a * 0x1p24F) * 0x1p12F : root(a);
}

float scaled_square_root(float a) {
  constexpr auto root = unit<special::square_root>;
  return is_below_normal(a) ? root(a * 0x1p24F) * 0x1p-12F : root(a);
}

float scaled_exp2(float a) {
  if (!(a < -126)) return unit<special::exp2>(a);
  const float root = unit<special::exp2>(a / 2);
  return root * root;
}

float scaled_log2(float a) {
  return is_below_normal(a) ? unit<special::log2>(a * 0x1p24F) - 24 : unit<special::log2>(a);
}

template <UnitFunction OfTurns>
float of_radians(float a) {
  constexpr double turns_per_radian = 0x1.45f306p-3;
  const Bits cut =
      std::bit_cast<Bits>(a * turns_per_radian) & ~low_bits(f64.fraction_bits - f32.fraction_bits);
  return unit<OfTurns>(static_cast<float>(std::bit_cast<double>(cut)));
}

template <bool Full>
float scaled_quotient(float a, float b) {
  const float scale = Full || is_below_normal(b) ? scale_for_reciprocal(b) : 1;
  return unit<special::reciprocal>(b * scale) * (a * scale);
}

template <bool Full>
float flushed_quotient(float a, float b) {
  if (Full && std::abs(b) > 0x1p126F)
    return flushed_quotient<false>(multiply_flushing(a, 0.25F), b / 4);
  return multiply_flushing(a, unit<special::reciprocal>(b));
}

template <float (*Function)(float)>
Bits of_one_f32(const Form&, Lane& x) {
  return to_slot(Function(as_float(x.a)));
}

template <float (*Function)(float, float)>
Bits of_two_f32(const Form&, Lane& x) {
  return to_slot(Function(as_float(x.a), as_float(x.b)));
}

// The f32 result is cut short, but overflows to infinity.
template <UnitFunction Function>
Bits of_half(const Form& form, Lane& x) {
  const FloatFormat format = form.type().format;
  const Real result = decode(Function(encode(decode(x.a, format), f32, Rounding::zero)), f32);
  const bool overflows = result.exponent + f32.fraction_bits > format.bias();
  return encode(result, format, overflows ? Rounding::nearest : Rounding::zero);
}

double power_of_two_f64(int exponent) {
  return std::bit_cast<double>(static_cast<Bits>(exponent + f64.bias()) << f64.fraction_bits);
}

// The unit reads and writes only the upper word of an f64. Most of the operand's exponent goes
// around it, so that the rest fits an f32.
template <UnitFunction Function, int Root>
Bits of_upper_word(Bits bits) {
  constexpr Bits upper_word = ~low_bits(32);
  const int field = static_cast<int>(magnitude_of(bits, f64) >> f64.fraction_bits);
  const auto a = std::bit_cast<double>(flushed(bits, f64) & upper_word);
  const int outer = std::clamp(field - f64.bias(), -1000, 1000) / Root;
  const double result = unit<Function>(static_cast<float>(a * power_of_two_f64(-outer * Root)));
  if (std::isnan(result)) return low_bits(63) & upper_word;
  return flushed(to_slot(result * power_of_two_f64(-outer)), f64) & upper_word;
}

template <UnitFunction Function, int Root>
Bits of_f64(const Form&, Lane& x) {
  return of_upper_word<Function, Root>(x.a);
}

// One third-order step from the unit's estimate.
double refined_reciprocal_root(double a) {
  const auto root = std::bit_cast<double>(of_upper_word<special::reciprocal_root, 2>(to_slot(a)));
  const double error = std::fma(a, -(root * root), 1);
  return std::fma(std::fma(error, 0.375, 0.5), root * error, root);
}

Bits reciprocal_root_f64(const Form&, Lane& x) {
  const auto a = std::bit_cast<double>(x.a);
  if (std::isnan(a)) return quieted(x.a, f64);
  if (a == 0) return x.a | f64.infinity();
  if (a < 0) return default_nan(f64);
  if (std::isinf(a)) return 0;
  return to_slot(std::isnormal(a) ? refined_reciprocal_root(a)
                                  : refined_reciprocal_root(a * 0x1p54) * 0x1p27);
}

// An f32 form's plain definition and its loop, which share one function.
struct Approximation {
  Definition definition;
  WarpFunction loop;
};

template <float (*Function)(float)>
constexpr Approximation unary(std::string_view pattern) {
  return {{pattern, "0=0", of_one_f32<Function>}, loop<Function>};
}

template <float (*Function)(float, float)>
constexpr Approximation binary(std::string_view pattern) {
  return {{pattern, "0=00", of_two_f32<Function>}, loop<Function>};
}

constexpr std::array f32_approximations{
    unary<scaled_reciprocal>("rcp approx f32"),
    unary<unit<special::reciprocal>>("rcp approx ftz f32"),
    unary<scaled_reciprocal_root>("rsqrt approx f32"),
    unary<unit<special::reciprocal_root>>("rsqrt approx ftz f32"),
    unary<scaled_square_root>("sqrt approx f32"),
    unary<unit<special::square_root>>("sqrt approx ftz f32"),
    unary<scaled_exp2>("ex2 approx f32"),
    unary<unit<special::exp2>>("ex2 approx ftz f32"),
    unary<scaled_log2>("lg2 approx f32"),
    unary<unit<special::log2>>("lg2 approx ftz f32"),
    unary<of_radians<special::sine_of_turns>>("sin approx ftz? f32"),
    unary<of_radians<special::cosine_of_turns>>("cos approx ftz? f32"),
    unary<unit<special::tanh>>("tanh approx f32"),
    binary<scaled_quotient<false>>("div approx f32"),
    binary<scaled_quotient<true>>("div full f32"),
    binary<flushed_quotient<false>>("div approx ftz f32"),
    binary<flushed_quotient<true>>("div full ftz f32"),
};

}  // namespace

std::span<const Definition> approximation_definitions() {
  static const auto rows = [] {
    std::vector<Definition> all{
        {"ex2 approx F16", "0=0", each_element<of_half<special::exp2>>},
        {"ex2 approx ftz BF16", "0=0", each_element<of_half<special::exp2>>},
        {"tanh approx F16|BF16", "0=0", each_element<of_half<special::tanh>>},
        {"rcp approx ftz f64", "0=0", of_f64<special::reciprocal, 1>},
        {"rsqrt approx ftz f64", "0=0", of_f64<special::reciprocal_root, 2>},
        {"rsqrt approx f64", "0=0", reciprocal_root_f64},
    };
    for (const Approximation& row : f32_approximations) all.push_back(row.definition);
    return all;
  }();
  return rows;
}

void add_approximation_loops(LoopTable& table) {
  for (const Approximation& row : f32_approximations) {
    add_loop(table, std::string(row.definition.pattern), row.loop);
  }
}

}  // namespace gridrun::ptx::arithmetic
