// Logic, shifts, bit fields and moves.
#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ptx/arithmetic/definitions.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

constexpr Bits not_found = 0xffffffff;

// A count of bits for an instruction with .clamp or .wrap.
int bit_count(const Form& form, Bits count) {
  return static_cast<int>(form.has("clamp") ? std::min<Bits>(count, 32) : count % 32);
}

Bits look_up_bits(const Form& form, Lane& x) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto term = [&](Bits value, int bit) { return row & bit ? value : ~value; };
    if (x.d >> row & 1) result |= term(x.a, 4) & term(x.b, 2) & term(x.c, 1);
  }
  const bool any = (result & low_bits(32)) != 0;
  x.second_result = form.has("and") ? any && x.e : any || x.e;
  return result;
}

Bits shift_left(const Form&, Lane& x) { return x.b < 64 ? x.a << x.b : 0; }

Bits shift_right(const Form& form, Lane& x) {
  return static_cast<Bits>(value_of(x.a, form.type()) >> std::min<Bits>(x.b, 64));
}

Bits funnel_shift(const Form& form, Lane& x) {
  const Bits both = x.b << 32 | x.a;
  return form.has("l") ? both << bit_count(form, x.c) >> 32 : both >> bit_count(form, x.c);
}

Bits find_top_bit(const Form& form, Lane& x) {
  const Bits magnitude = value_of(x.a, form.type()) < 0 ? ~x.a : x.a;
  if (magnitude == 0) return not_found;
  const int top = 63 - std::countl_zero(magnitude);
  return form.has("shiftamt") ? form.type().width - 1 - top : top;
}

Bits find_nth_set_bit(const Form&, Lane& x) {
  const std::int64_t offset = as_signed(x.c);
  if (offset == std::numeric_limits<std::int32_t>::min()) return 0;  // its negation overflows
  if (offset == 0) return x.b < 32 && x.a >> x.b & 1 ? x.b : not_found;
  std::int64_t left = offset < 0 ? -offset : offset;
  for (Bits at = x.b; at < 32; at = offset < 0 ? at - 1 : at + 1) {
    if (x.a >> at & 1 && --left == 0) return at;
  }
  return not_found;
}

Bits reverse_bits(const Form& form, Lane& x) {
  Bits result = 0;
  for (std::size_t i = 0; i < form.type().width; ++i) result = result << 1 | (x.a >> i & 1);
  return result;
}

// The position or the length of a bit field. Only the 32-bit instructions stop at its low byte.
int field_size(const Form& form, Bits operand) {
  const Bits width = form.type().width;
  return static_cast<int>(std::min(width == 32 ? operand & 0xff : operand, width));
}

Bits extract_field(const Form& form, Lane& x) {
  const int length = field_size(form, x.c);
  const Int128 shifted = value_of(x.a, form.type()) >> field_size(form, x.b);
  return length ? extended(static_cast<Bits>(shifted), length, form.type().is_signed()) : 0;
}

Bits insert_field(const Form& form, Lane& x) {
  const int position = field_size(form, x.c);
  if (std::cmp_equal(position, form.type().width)) return x.b;
  const Bits mask = low_bits(field_size(form, x.d)) << position;
  return (x.b & ~mask) | (x.a << position & mask);
}

Bits extend_field(const Form& form, Lane& x) {
  const int length = bit_count(form, x.b);
  return length ? extended(x.a, length, form.type().is_signed()) : 0;
}

Bits make_mask(const Form& form, Lane& x) {
  return low_bits(bit_count(form, x.b)) << bit_count(form, x.a);
}

// Which of eight bytes goes to byte i of the result; 8 more asks for that byte's sign.
int permuted_byte(const Form& form, int control, int i) {
  const int first = control & 3;
  if (form.has("f4e")) return first + i;
  if (form.has("b4e")) return (first - i) & 7;
  if (form.has("rc8")) return first;
  if (form.has("ecl")) return std::max(first, i);
  if (form.has("ecr")) return std::min(first, i);
  if (form.has("rc16")) return (first % 2 * 2) + (i % 2);
  return control >> (4 * i) & 15;
}

Bits permute_bytes(const Form& form, Lane& x) {
  Bits result = 0;
  for (int i = 0; i < 4; ++i) {
    const int from = permuted_byte(form, static_cast<int>(x.c & 0xffff), i);
    const Bits byte = extended((x.b << 32 | x.a) >> (from % 8 * 8), 8, true);
    result |= ((from < 8 ? byte : byte >> 8) & 0xff) << (8 * i);
  }
  return result;
}

Bits count_leading_zeros(const Form& form, Lane& x) {
  return std::countl_zero(x.a) - (64 - form.type().width);
}

constexpr auto bitwise_rows = std::to_array<Definition>({
    {"mov pred|DATA", "0=0", [](const Form&, Lane& x) { return x.a; }},
    {"and pred|BITS", "0=00", [](const Form&, Lane& x) { return x.a & x.b; }},
    {"or pred|BITS", "0=00", [](const Form&, Lane& x) { return x.a | x.b; }},
    {"xor pred|BITS", "0=00", [](const Form&, Lane& x) { return x.a ^ x.b; }},
    {"not pred|BITS", "0=0", [](const Form&, Lane& x) { return ~x.a; }},
    {"cnot BITS", "0=0", [](const Form&, Lane& x) -> Bits { return x.a ? 0 : 1; }},
    {"lop3 b32", "0=000u", look_up_bits},
    {"lop3 and|or b32", "0p=000up", look_up_bits},
    {"shl BITS", "0=0u", shift_left},
    {"shr BITS|INTEGER", "0=0u", shift_right},
    {"shf l|r clamp|wrap b32", "0=00u", funnel_shift},
    {"popc b32|b64", "u=0", [](const Form&, Lane& x) -> Bits { return std::popcount(x.a); }},
    {"clz b32|b64", "u=0", count_leading_zeros},
    {"bfind shiftamt? WORDS", "u=0", find_top_bit},
    {"fns b32", "0=0us", find_nth_set_bit},
    {"brev b32|b64", "0=0", reverse_bits},
    {"bfe WORDS", "0=0uu", extract_field},
    {"bfi b32|b64", "0=00uu", insert_field},
    {"szext clamp|wrap WORD", "0=0u", extend_field},
    {"bmsk clamp|wrap b32", "0=uu", make_mask},
    {"prmt b32 f4e|b4e|rc8|ecl|ecr|rc16?", "0=000", permute_bytes},
});

}  // namespace

std::span<const Definition> bitwise_definitions() { return bitwise_rows; }

}  // namespace gridrun::ptx::arithmetic
