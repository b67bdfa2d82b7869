// An arithmetic instruction's decoded modifiers, and the types of its operands.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gridrun::ptx::arithmetic {

using Bits = std::uint64_t;

constexpr Bits low_bits(int count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

// The low `width` bits of a value, extended to 64.
constexpr Bits extended(Bits value, int width, bool is_signed) {
  const Bits sign = is_signed ? Bits{1} << (width - 1) : 0;
  return ((value & low_bits(width)) ^ sign) - sign;
}

enum class Kind : std::uint8_t { predicate, bits, unsigned_integer, signed_integer, floating };

struct OperandType {
  Kind kind = Kind::bits;
  std::uint8_t width = 0;  // of the whole operand, in bits; 1 for a predicate

  bool operator==(const OperandType&) const = default;
};

struct FloatFormat {
  std::uint8_t exponent_bits = 0;
  std::uint8_t fraction_bits = 0;
  bool has_infinity = true;

  bool operator==(const FloatFormat&) const = default;
  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] constexpr Bits sign() const { return Bits{1} << (exponent_bits + fraction_bits); }
  [[nodiscard]] constexpr Bits one() const { return static_cast<Bits>(bias()) << fraction_bits; }
  [[nodiscard]] constexpr Bits infinity() const { return low_bits(exponent_bits) << fraction_bits; }
  [[nodiscard]] constexpr Bits largest() const {
    return has_infinity ? infinity() - 1 : sign() - 2;
  }
};

inline constexpr FloatFormat f16{5, 10}, bf16{8, 7}, tf32{8, 10}, f32{8, 23}, f64{11, 52};
inline constexpr FloatFormat e4m3{4, 3, false}, e5m2{5, 2};

// A type as an instruction names it.
struct Type {
  Kind kind = Kind::bits;
  std::uint8_t width = 0;  // of one element
  std::uint8_t count = 1;  // 2 for packed types, such as f16x2
  FloatFormat format;

  [[nodiscard]] constexpr bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] constexpr bool is_float() const { return kind == Kind::floating; }
};

enum class Rounding : std::uint8_t { nearest, zero, down, up, away };

// A comparison is the set of these outcomes for which it is true.
enum Outcome : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

// The modifiers that are neither a type, a rounding nor a comparison.
inline constexpr auto flag_names = std::to_array<std::string_view>(
    {"ftz",    "sat",      "satfinite", "relu",       "NaN",    "xorsign",  "abs",
     "oob",    "cc",       "hi",        "lo",         "wide",   "shiftamt", "clamp",
     "wrap",   "l",        "r",         "and",        "or",     "xor",      "add",
     "min",    "max",      "po",        "shr7",       "shr15",  "pack",     "f4e",
     "b4e",    "rc8",      "ecl",       "ecr",        "rc16",   "approx",   "full",
     "finite", "infinite", "number",    "notanumber", "normal", "subnormal"});

// One of flag_names. A misspelt one does not compile.
struct Flag {
  consteval Flag(const char* name) {
    for (std::size_t i = 0; flag_names.at(i) != name; ++i) bit <<= 1;
  }
  std::uint64_t bit = 1;
};

// The bytes or halves that a video instruction takes from an operand, or writes to it.
struct Selector {
  std::uint8_t width = 32;
  std::uint8_t count = 0;
  std::array<std::uint8_t, 4> parts{};  // lowest first
  bool negated = false;
};

// One lane's operands. Integers are extended to 64 bits by their types.
struct Lane {
  Bits a = 0, b = 0, c = 0, d = 0, e = 0;
  bool carry = false;
  bool second_result = false;
};

struct Form;
using LaneFunction = Bits (*)(const Form&, Lane&);

struct Form {
  // `setp` and `lop3` may have a second result, the `q` of `p|q`. It needs somewhere to go even
  // where the text leaves it out.
  std::uint8_t result_count = 1;
  std::uint8_t source_count = 0;
  std::array<OperandType, 2> results;
  std::array<OperandType, 5> sources;
  bool reads_carry = false;
  bool writes_carry = false;

  Rounding rounding = Rounding::nearest;
  bool rounds_to_integer = false;
  std::uint8_t comparison = 0;
  std::uint64_t flags = 0;
  std::array<Type, 3> types;  // in the order of the text
  std::array<Selector, 4> selectors;
  LaneFunction definition = nullptr;

  [[nodiscard]] constexpr bool has(Flag flag) const { return (flags & flag.bit) != 0; }
  [[nodiscard]] constexpr const Type& type() const { return types[0]; }
};

}  // namespace gridrun::ptx::arithmetic
