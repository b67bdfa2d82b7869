// The value of an expression or of one element.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

namespace gridrun {

// Wide enough for a seed and for `uniform`'s excluded bound, which both pass i64.
using Int128 = __int128_t;

// A whole number, held exactly, or an f64.
class Number {
 public:
  constexpr Number() = default;
  constexpr explicit Number(Int128 value) : integer_(value) {}
  constexpr explicit Number(std::integral auto value) : integer_(value) {}
  constexpr explicit Number(double value) : real_(value), is_integer_(false) {}

  [[nodiscard]] constexpr bool is_integer() const { return is_integer_; }
  [[nodiscard]] constexpr Int128 integer() const { return integer_; }

  [[nodiscard]] constexpr double real() const {
    if (!is_integer_) return real_;
    const auto narrow = static_cast<std::int64_t>(integer_);  // converts in one instruction
    return narrow == integer_ ? static_cast<double>(narrow) : static_cast<double>(integer_);
  }

  // The value, if it is whole: 1e6 is.
  [[nodiscard]] std::optional<Int128> whole() const {
    if (is_integer_) return integer_;
    if (std::abs(real_) < 0x1p100 && real_ == std::trunc(real_)) return static_cast<Int128>(real_);
    return std::nullopt;
  }

  [[nodiscard]] constexpr bool is_true() const { return is_integer_ ? integer_ != 0 : real_ != 0; }

 private:
  Int128 integer_ = 0;
  double real_ = 0;
  bool is_integer_ = true;
};

std::string to_string(const Number& number);

}  // namespace gridrun
