// The common instructions on integers, bits and predicates, for a whole warp at once.
#include <algorithm>
#include <functional>

#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/loop.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

using U32 = std::uint32_t;
using S32 = std::int32_t;
using U64 = std::uint64_t;
using S64 = std::int64_t;

// Arithmetic that wraps is done in an unsigned slot.
template <class T>
struct IntegerLane {
  using Word = Slot<T>;
  static constexpr U32 width = 8 * sizeof(T);

  static T mov(T a) { return a; }
  static T add(Word a, Word b) { return a + b; }
  static T sub(Word a, Word b) { return a - b; }
  static T mul(Word a, Word b) { return a * b; }
  static T mad(Word a, Word b, Word c) { return (a * b) + c; }
  static T neg(Word a) { return -a; }
  static T abs(T a) { return a < 0 ? neg(a) : a; }
  static T min(T a, T b) { return std::min(a, b); }
  static T max(T a, T b) { return std::max(a, b); }
  static T bit_and(Word a, Word b) { return a & b; }
  static T bit_or(Word a, Word b) { return a | b; }
  static T bit_xor(Word a, Word b) { return a ^ b; }
  static T bit_not(Word a) { return ~a; }
  static T shl(Word a, U32 count) { return (a << (count % width)) & all_if<T>(count < width); }
  static T shr(T a, U32 count) {
    if constexpr (std::is_signed_v<T>) {
      return a >> std::min(count, width - 1);
    } else {
      return (a >> (count % width)) & all_if<T>(count < width);
    }
  }
  static T div(T a, T b) {
    if (b == 0) return static_cast<T>(-1);
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? neg(a) : a / b;
  }
  static T rem(T a, T b) { return b == 0 ? static_cast<T>(-1) : sub(a, mul(div(a, b), b)); }
};

template <class T, class Wide>
struct WideningLane {
  static Wide mul(T a, T b) { return Wide{a} * b; }
  static Slot<Wide> mad(T a, T b, Slot<Wide> c) { return mul(a, b) + c; }
  static T mul_hi(T a, T b) { return mul(a, b) >> (8 * sizeof(T)); }
};

template <class To, class From>
To convert_integer(From a) {
  return static_cast<To>(+a);
}

U32 funnel_left(U32 low, U32 high, U32 count) {
  return high << (count % 32) | low >> 1 >> (~count % 32);
}
U32 funnel_right(U32 low, U32 high, U32 count) {
  return low >> (count % 32) | high << 1 << (~count % 32);
}
U32 count_ones(U32 a) { return std::popcount(a); }
U32 count_zeros(U32 a) { return std::countl_zero(a); }

U32 field_mask(U32 length) { return ~IntegerLane<U32>::shl(~0U, length & 0xff); }

U32 extract_unsigned(U32 a, U32 position, U32 length) {
  return IntegerLane<U32>::shr(a, position & 0xff) & field_mask(length);
}

S32 extract_signed(S32 a, U32 position, U32 length) {
  const S32 shifted = IntegerLane<S32>::shr(a, position & 0xff);
  const U32 unused = 32 - std::min(length & 0xff, 32U);
  return IntegerLane<S32>::shr(IntegerLane<S32>::shl(shifted, unused), unused);
}

template <class Byte>
U32 dot_four(U32 a, U32 b, U32 c) {
  const auto product = [&](int shift) {
    return static_cast<Byte>(a >> shift) * static_cast<Byte>(b >> shift);
  };
  return c + product(0) + product(8) + product(16) + product(24);
}

U32 insert_bits(U32 field, U32 base, U32 position, U32 length) {
  const U32 mask = IntegerLane<U32>::shl(field_mask(length), position & 0xff);
  return (base & ~mask) | (field << (position % 32) & mask);
}

U32 permute(U32 a, U32 b, U32 control) {
  const auto byte = [&](U32 from) {
    const auto top =
        static_cast<S32>((a ^ ((a ^ b) & all_if<U32>((from & 4) != 0))) << (~from % 4 * 8));
    return static_cast<U32>(top >> (from & 8 ? 31 : 24)) & 0xff;
  };
  return byte(control) | byte(control >> 4) << 8 | byte(control >> 8) << 16 |
         byte(control >> 12) << 24;
}

U32 apply_truth_table(U32 a, U32 b, U32 c, U32 table) {
  const auto pick = [](U32 mask, U32 yes, U32 no) { return no ^ ((yes ^ no) & mask); };
  const auto by_c = [&](int row) {
    return pick(c, -(table >> (row + 1) & 1), -(table >> row & 1));
  };
  return pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)));
}

template <class T>
[[GRIDRUN_WARP_LOOP]] void select_loop(const Form&, const Operands& operands) {
  const LaneMask first = *static_cast<const LaneMask*>(operands.sources[2]);
  std::array<Slot<T>, lane_count> changes;
  for (int i = 0; i < lane_count; ++i) {
    const Slot<T> a = to_slot(load_lane<T>(operands.sources[0], i));
    const Slot<T> b = to_slot(load_lane<T>(operands.sources[1], i));
    changes[i] = change_to<T>(operands, i, b ^ ((a ^ b) & lane_in<T>(first, i)));
  }
  apply_changes<T>(operands, changes);
}

template <class Function, int... Index>
void on_predicates(const Form&, const Operands& operands) {
  store_predicate(operands.results[0], operands.active,
                  Function()(*static_cast<const LaneMask*>(operands.sources[Index])...));
}

// Instructions whose bits do not depend on the sign, except in a narrow result's extension.
template <class T>
void add_wrapping_loops(LoopTable& table, const std::string& numbers, const std::string& others) {
  using Lanes = IntegerLane<T>;
  add_loop(table, "mov " + numbers + others, loop<Lanes::mov>);
  add_loop(table, "selp " + numbers + others, select_loop<T>);
  add_loop(table, "add " + numbers, loop<Lanes::add>);
  add_loop(table, "sub " + numbers, loop<Lanes::sub>);
  add_loop(table, "mul lo " + numbers, loop<Lanes::mul>);
  add_loop(table, "mad lo " + numbers, loop<Lanes::mad>);
}

template <class T>
void add_ordered_loops(LoopTable& table, const std::string& type) {
  using Lanes = IntegerLane<T>;
  add_loop(table, (std::is_signed_v<T> ? "setp ORDER " : "setp UNSIGNED_ORDER ") + type,
           compare_loop<T>);
  add_loop(table, "min " + type, loop<Lanes::min>);
  add_loop(table, "max " + type, loop<Lanes::max>);
  add_loop(table, "shr " + type, loop<Lanes::shr>);
  add_loop(table, "div " + type, loop<Lanes::div>);
  add_loop(table, "rem " + type, loop<Lanes::rem>);
  if constexpr (std::is_signed_v<T>) {
    add_loop(table, "neg " + type, loop<Lanes::neg>);
    add_loop(table, "abs " + type, loop<Lanes::abs>);
  }
}

template <class T>
void add_bit_loops(LoopTable& table, const std::string& type) {
  using Lanes = IntegerLane<T>;
  add_loop(table, "setp eq|ne " + type, compare_loop<T>);
  add_loop(table, "and " + type, loop<Lanes::bit_and>);
  add_loop(table, "or " + type, loop<Lanes::bit_or>);
  add_loop(table, "xor " + type, loop<Lanes::bit_xor>);
  add_loop(table, "not " + type, loop<Lanes::bit_not>);
  add_loop(table, "shl " + type, loop<Lanes::shl>);
  add_loop(table, "shr " + type, loop<Lanes::shr>);
}

template <class T, class Wide>
void add_widening_loops(LoopTable& table, const std::string& type) {
  using Lanes = WideningLane<T, Wide>;
  add_loop(table, "mul wide " + type, loop<Lanes::mul>);
  add_loop(table, "mad wide " + type, loop<Lanes::mad>);
  add_loop(table, "mul hi " + type, loop<Lanes::mul_hi>);
}

template <class From>
void add_extending_loops(LoopTable& table, const std::string& from) {
  add_loop(table, "cvt WORD " + from, loop<convert_integer<U32, From>>);
  add_loop(table, "cvt u64|s64 " + from, loop<convert_integer<U64, From>>);
  add_loop(table, "cvt u16 " + from, loop<convert_integer<std::uint16_t, From>>);
}

}  // namespace

void add_integer_loops(LoopTable& table) {
  add_loop(table, "mov pred", on_predicates<std::identity, 0>);
  add_loop(table, "not pred", on_predicates<std::bit_not<>, 0>);
  add_loop(table, "and pred", on_predicates<std::bit_and<>, 0, 1>);
  add_loop(table, "or pred", on_predicates<std::bit_or<>, 0, 1>);
  add_loop(table, "xor pred", on_predicates<std::bit_xor<>, 0, 1>);

  add_wrapping_loops<std::uint16_t>(table, "u16", "|b16");
  add_wrapping_loops<std::int16_t>(table, "s16", "");
  add_wrapping_loops<U32>(table, "u32|s32", "|b32|f32");
  add_wrapping_loops<U64>(table, "u64|s64", "|b64|f64");
  add_ordered_loops<std::uint16_t>(table, "u16");
  add_ordered_loops<std::int16_t>(table, "s16");
  add_ordered_loops<U32>(table, "u32");
  add_ordered_loops<S32>(table, "s32");
  add_ordered_loops<U64>(table, "u64");
  add_ordered_loops<S64>(table, "s64");
  add_bit_loops<std::uint16_t>(table, "b16");
  add_bit_loops<U32>(table, "b32");
  add_bit_loops<U64>(table, "b64");
  add_widening_loops<std::uint16_t, U32>(table, "u16");
  add_widening_loops<std::int16_t, S32>(table, "s16");
  add_widening_loops<U32, U64>(table, "u32");
  add_widening_loops<S32, S64>(table, "s32");
  add_extending_loops<std::uint8_t>(table, "u8");
  add_extending_loops<std::int8_t>(table, "s8");
  add_extending_loops<std::uint16_t>(table, "u16");
  add_extending_loops<std::int16_t>(table, "s16");
  add_extending_loops<U32>(table, "u32");
  add_extending_loops<S32>(table, "s32");
  add_extending_loops<U64>(table, "u64|s64");

  add_loop(table, "shf l wrap b32", loop<funnel_left>);
  add_loop(table, "shf r wrap b32", loop<funnel_right>);
  add_loop(table, "popc b32", loop<count_ones>);
  add_loop(table, "clz b32", loop<count_zeros>);
  add_loop(table, "bfe u32", loop<extract_unsigned>);
  add_loop(table, "bfe s32", loop<extract_signed>);
  add_loop(table, "dp4a u32 u32", loop<dot_four<std::uint8_t>>);
  add_loop(table, "dp4a s32 s32", loop<dot_four<std::int8_t>>);
  add_loop(table, "mul hi u64", loop<WideningLane<U64, Uint128>::mul_hi>);
  add_loop(table, "mul hi s64", loop<WideningLane<S64, Int128>::mul_hi>);
  add_loop(table, "bfi b32", loop<insert_bits>);
  add_loop(table, "prmt b32", loop<permute>);
  add_loop(table, "lop3 b32", loop<apply_truth_table>);
}

}  // namespace gridrun::ptx::arithmetic
