#include "numeric/element.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "base/error.hpp"

namespace gridrun {
namespace {

// The f64 with the fewest digits that rounds to `element`.
template <class Half>
double shortest_decimal(Half element) {
  const double exact = to_double(element);
  if (!std::isfinite(exact)) return exact;
  std::array<char, 32> digits{};
  for (int decimals = 0;; ++decimals) {
    // Above a power of two the gap is twice as wide, so the nearest decimal may miss from below
    // while the next one up fits.
    constexpr double quarter_gap = std::is_same_v<Half, F16> ? 0x1p-12 : 0x1p-9;
    for (const double aim : {exact, exact * (1 + (quarter_gap / 2))}) {
      const auto [end, error] =
          std::to_chars(digits.begin(), digits.end(), aim, std::chars_format::scientific, decimals);
      double candidate = 0;
      std::from_chars(digits.begin(), end, candidate);
      if (round_to<Half>(candidate).bits == element.bits) return candidate;
    }
  }
}

}  // namespace

std::string to_string(const Number& number) {
  return number.is_integer() ? fmt::format("{}", number.integer())
                             : fmt::format("{}", number.real());
}

Number element_at(Dtype dtype, ConstBytes elements, std::size_t index) {
  return visit_dtype(dtype, [&]<class T>(T) { return to_number(elements_of<T>(elements)[index]); });
}

std::uint64_t element_bits(Dtype dtype, const Number& number) {
  return visit_dtype(dtype, [&]<class T>(T) -> std::uint64_t {
    const std::optional<T> element = to_element<T>(number);
    if (!element) {
      throw BadInput(fmt::format("{} cannot hold {}", name_of(dtype), to_string(number)));
    }
    return bits_of(*element);
  });
}

void append_element(std::string& text, Dtype dtype, const std::byte* element) {
  visit_dtype(dtype, [&]<class T>(T value) {
    std::memcpy(&value, element, sizeof value);
    if (std::isnan(to_double(value))) {
      text += "nan";
    } else if constexpr (is_half<T>) {
      fmt::format_to(std::back_inserter(text), "{}", shortest_decimal(value));
    } else if constexpr (is_fp8<T>) {
      fmt::format_to(std::back_inserter(text), "{}", to_double(value));
    } else {
      fmt::format_to(std::back_inserter(text), "{}", +value);
    }
  });
}

std::string format_element(Dtype dtype, const std::byte* element) {
  std::string text;
  append_element(text, dtype, element);
  return text;
}

}  // namespace gridrun
