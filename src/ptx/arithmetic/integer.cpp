// Integer arithmetic.
#include "ptx/arithmetic/definitions.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

Bits add_integers(const Form& form, Lane& x) {
  const Bits sum = x.a + x.b;
  return form.has("sat") ? saturated(as_signed(sum), form.type()) : sum;
}

Bits subtract_integers(const Form& form, Lane& x) {
  x.b = -x.b;
  return add_integers(form, x);
}

Bits sum_with_carry(const Form& form, Lane& x, Bits a, Bits b, bool carry_if_none) {
  const int width = form.type().width;
  const bool carry = form.reads_carry ? x.carry : carry_if_none;
  const Uint128 sum = Uint128{a & low_bits(width)} + (b & low_bits(width)) + (carry ? 1 : 0);
  x.carry = sum >> width != 0;
  return static_cast<Bits>(sum);
}

Bits add_carrying(const Form& form, Lane& x) { return sum_with_carry(form, x, x.a, x.b, false); }

// The flag is the carry of a + ~b + 1, the opposite of the manual's borrow. Only code that mixes
// additions and subtractions in one chain can tell.
Bits subtract_carrying(const Form& form, Lane& x) {
  return sum_with_carry(form, x, x.a, ~x.b, true);
}

Bits multiply_integers(const Form& form, Lane& x) {
  const Type& type = form.type();
  const Uint128 product = static_cast<Uint128>(value_of(x.a, type)) * value_of(x.b, type);
  return static_cast<Bits>(form.has("hi") ? product >> type.width : product);
}

Bits multiply_24_bits(const Form& form, Lane& x) {
  const bool is_signed = form.type().is_signed();
  const Bits product = extended(x.a, 24, is_signed) * extended(x.b, 24, is_signed);
  return form.has("hi") ? as_signed(product) >> 16 : product;
}

template <LaneFunction Multiply>
Bits multiply_add_integers(const Form& form, Lane& x) {
  Lane terms{Multiply(form, x), x.c};
  return add_integers(form, terms);
}

Bits multiply_add_carrying(const Form& form, Lane& x) {
  return sum_with_carry(form, x, multiply_integers(form, x), x.c, false);
}

bool first_is_less(const Form& form, const Lane& x) {
  return value_of(x.a, form.type()) < value_of(x.b, form.type());
}

Bits add_difference(const Form& form, Lane& x) {
  return x.c + (first_is_less(form, x) ? x.b - x.a : x.a - x.b);
}

// The manual leaves division by zero to the machine.
Bits divide_integers(const Form& form, Lane& x) {
  if (x.b == 0) return ~Bits{0};
  return static_cast<Bits>(value_of(x.a, form.type()) / value_of(x.b, form.type()));
}

Bits integer_remainder(const Form& form, Lane& x) {
  return x.b == 0 ? ~Bits{0} : x.a - (divide_integers(form, x) * x.b);
}

template <bool Smaller>
Bits pick_integer(const Form& form, Lane& x) {
  const Bits picked = first_is_less(form, x) == Smaller ? x.a : x.b;
  return form.has("relu") && as_signed(picked) < 0 ? 0 : picked;
}

// dp4a multiplies four bytes of a with those of b, and dp2a two halves with two of b's bytes.
template <int Count>
Bits dot_product(const Form& form, Lane& x) {
  constexpr int width = 32 / Count;
  const Bits b = form.has("hi") ? x.b >> 16 : x.b;
  Bits sum = x.c;
  for (int i = 0; i < Count; ++i) {
    sum += extended(x.a >> (i * width), width, form.types[0].is_signed()) *
           extended(b >> (i * 8), 8, form.types[1].is_signed());
  }
  return sum;
}

constexpr auto integer_rows = std::to_array<Definition>({
    {"add INTEGER|u16x2|s16x2", "0=00", each_element<add_integers>},
    {"add sat s32", "0=00", add_integers},
    {"sub INTEGER", "0=00", subtract_integers},
    {"sub sat s32", "0=00", subtract_integers},
    {"add cc WORDS", "0=00", add_carrying},
    {"addc cc? WORDS", "0=00", add_carrying},
    {"sub cc WORDS", "0=00", subtract_carrying},
    {"subc cc? WORDS", "0=00", subtract_carrying},
    {"mul hi|lo INTEGER", "0=00", multiply_integers},
    {"mul wide u16|u32|s16|s32", "w=00", multiply_integers},
    {"mad hi|lo INTEGER", "0=000", multiply_add_integers<multiply_integers>},
    {"mad hi sat s32", "0=000", multiply_add_integers<multiply_integers>},
    {"mad wide u16|u32|s16|s32", "w=00w", multiply_add_integers<multiply_integers>},
    {"mad hi|lo cc WORDS", "0=000", multiply_add_carrying},
    {"madc hi|lo cc? WORDS", "0=000", multiply_add_carrying},
    {"mul24 hi|lo WORD", "0=00", multiply_24_bits},
    {"mad24 hi|lo WORD", "0=000", multiply_add_integers<multiply_24_bits>},
    {"mad24 hi sat s32", "0=000", multiply_add_integers<multiply_24_bits>},
    {"sad INTEGER", "0=000", add_difference},
    {"div INTEGER", "0=00", divide_integers},
    {"rem INTEGER", "0=00", integer_remainder},
    {"abs s16|s32|s64", "0=0",
     [](const Form&, Lane& x) { return as_signed(x.a) < 0 ? -x.a : x.a; }},
    {"neg s16|s32|s64", "0=0", [](const Form&, Lane& x) { return -x.a; }},
    {"min INTEGER|u16x2|s16x2", "0=00", each_element<pick_integer<true>>},
    {"max INTEGER|u16x2|s16x2", "0=00", each_element<pick_integer<false>>},
    {"min relu s32|s16x2", "0=00", each_element<pick_integer<true>>},
    {"max relu s32|s16x2", "0=00", each_element<pick_integer<false>>},
    {"dp4a WORD WORD", "u=uuu", dot_product<4>},
    {"dp2a hi|lo WORD WORD", "u=uuu", dot_product<2>},
});

}  // namespace

std::span<const Definition> integer_definitions() { return integer_rows; }

}  // namespace gridrun::ptx::arithmetic
