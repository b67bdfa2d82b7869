// An arithmetic instruction's decoded modifiers, and the types of its operands.
#pragma once

#include <array>
#include <cstdint>

namespace gridrun::ptx::arithmetic {

enum class Kind : std::uint8_t { predicate, bits, unsigned_integer, signed_integer, floating };

struct OperandType {
  Kind kind = Kind::bits;
  std::uint8_t width = 0;  // of the whole operand, in bits; 1 for a predicate

  bool operator==(const OperandType&) const = default;
};

struct Form {
  // `setp` and `lop3` may have a second result, the `q` of `p|q`. It needs somewhere to go even
  // where the text leaves it out.
  std::uint8_t result_count = 1;
  std::uint8_t source_count = 0;
  std::array<OperandType, 2> results;
  std::array<OperandType, 5> sources;
  bool reads_carry = false;
  bool writes_carry = false;
};

}  // namespace gridrun::ptx::arithmetic
