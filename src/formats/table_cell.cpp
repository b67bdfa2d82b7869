#include "formats/table_cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "numeric/element.hpp"

namespace gridrun {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_padding(char c) { return c == ' ' || c == '\t'; }

std::string_view without_padding(std::string_view text) {
  while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_padding(text.back())) text.remove_suffix(1);
  return text;
}

// Where the quote that opens `text` closes. A doubled quote stands for itself.
std::size_t closing_quote(std::string_view text) {
  std::size_t quote = text.find('"', 1);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

template <class T>
std::errc parse_whole_text(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

// The number in from_chars' spelling; nothing if the cell holds none.
std::optional<std::string> plain_spelling(std::string_view cell, char decimal_mark) {
  constexpr std::string_view typographic_minus = "\u2212";
  std::string text(cell);
  if (text.starts_with(typographic_minus)) text.replace(0, typographic_minus.size(), 1, '-');
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.' && decimal_mark != '.') return std::nullopt;
    if (text[i] == decimal_mark) text[i] = '.';
    const bool fortran_exponent =
        (text[i] == 'D' || text[i] == 'd') && (text[i + 1] == '+' || text[i + 1] == '-');
    if (fortran_exponent) text[i] = 'e';
  }
  double ignored = 0;
  if (parse_whole_text(text, ignored) == std::errc::invalid_argument) return std::nullopt;
  return text;
}

// digits x 10^exponent, with no zero at either end of the digits.
struct ExactDecimal {
  std::string digits;
  std::int64_t exponent = 0;
};

ExactDecimal exact_decimal(std::string_view plain) {
  const std::string_view mantissa = plain.substr(0, plain.find_first_of("eE"));
  ExactDecimal decimal;
  for (const char c : plain.substr(mantissa.size())) {
    constexpr std::int64_t beyond_any_file = 1LL << 50;
    if (c < '0' || c > '9') continue;
    decimal.exponent = std::min(beyond_any_file, (decimal.exponent * 10) + (c - '0'));
  }
  if (plain.find('-', 1) != std::string_view::npos) decimal.exponent = -decimal.exponent;
  bool after_point = false;
  for (const char c : mantissa.substr(plain.starts_with('-') ? 1 : 0)) {
    if (after_point) --decimal.exponent;
    after_point = after_point || c == '.';
    if (c != '.' && (c != '0' || !decimal.digits.empty())) decimal.digits += c;
  }
  for (; decimal.digits.ends_with('0'); ++decimal.exponent) decimal.digits.pop_back();
  return decimal;
}

// Exact, where f64 would not be: numpy.savetxt writes integers as 9.007199254740993000e+15.
std::optional<Int128> exact_integer(std::string_view plain) {
  if (plain.find_first_of("nN") != std::string_view::npos) return std::nullopt;  // nan, inf
  const auto [digits, exponent] = exact_decimal(plain);
  if (digits.empty()) return 0;
  if (exponent < 0 || exponent + std::ssize(digits) > 20) return std::nullopt;
  Int128 value = 0;
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  for (std::int64_t power = 0; power < exponent; ++power) value *= 10;
  return plain.starts_with('-') ? -value : value;
}

template <class T>
std::optional<T> parse_unusual_number(std::string_view cell, char decimal_mark) {
  const std::optional<std::string> plain = plain_spelling(cell, decimal_mark);
  if (!plain) return std::nullopt;
  if constexpr (std::is_integral_v<T>) {
    const std::optional<Int128> whole = exact_integer(*plain);
    return whole ? to_element<T>(Number(*whole)) : std::nullopt;
  } else {
    T value = 0;
    if (parse_whole_text(*plain, value) == std::errc()) return value;
    // from_chars gives no value for what rounds to zero or to infinity.
    const auto [digits, exponent] = exact_decimal(*plain);
    if (exponent + std::ssize(digits) > 0) value = std::numeric_limits<T>::infinity();
    return plain->starts_with('-') ? -value : value;
  }
}

template <class T>
bool parse_usual_number(std::string_view cell, char decimal_mark, T& value) {
  if (std::is_integral_v<T> || decimal_mark == '.') {
    return parse_whole_text(cell, value) == std::errc();
  }
  std::array<char, 32> swapped;
  if (cell.size() > swapped.size()) return false;
  std::ranges::transform(cell, swapped.begin(), [](char c) {
    return c == ',' || c == '.' ? static_cast<char>(c ^ ',' ^ '.') : c;
  });
  return parse_whole_text({swapped.data(), cell.size()}, value) == std::errc();
}

bool is_truth_value(std::string_view cell) {
  return equal_ignoring_case(cell, "true") || equal_ignoring_case(cell, "false");
}

template <class T>
bool parse_cell_as(std::string_view cell, char decimal_mark, std::byte* element) {
  using Parsed = std::conditional_t<is_narrow_float<T>, double,
                                    std::conditional_t<std::is_same_v<T, Bool>, std::uint8_t, T>>;
  Parsed parsed = 0;
  if (std::is_same_v<T, Bool> && is_truth_value(cell)) {
    parsed = equal_ignoring_case(cell, "true") ? 1 : 0;
  } else if (!parse_usual_number(cell, decimal_mark, parsed)) {
    const std::optional<Parsed> unusual = parse_unusual_number<Parsed>(cell, decimal_mark);
    if (!unusual) return false;
    parsed = *unusual;
  }
  if constexpr (std::is_integral_v<T>) {
    if (parsed > greatest_value<T>) return false;
    std::memcpy(element, &parsed, sizeof parsed);
  } else {
    const T rounded = round_to<T>(parsed);
    std::memcpy(element, &rounded, sizeof rounded);
  }
  return true;
}

// Whether it would be a number without its marks: 1'234, 1 234,5 or 1.234,5.
bool has_thousands_marks(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view space : {"\u00a0", "\u202f", "\u2019"}) {
    for (std::size_t at = 0; (at = text.find(space)) != std::string::npos;) {
      text.replace(at, space.size(), 1, ' ');
    }
  }
  return std::ranges::any_of(std::string_view(",.' _"),
                             [&](char mark) { return is_grouped_number(text, mark); });
}

}  // namespace

CellReader::CellReader(std::string_view row, char separator)
    : rest_(separator == ' ' ? without_padding(row) : row), separator_(separator) {}

std::string_view CellReader::next() {
  const char separator = separator_;
  const char other_separator = separator == ' ' ? '\t' : separator;
  while (!rest_.empty() && is_padding(rest_.front()) &&
         (separator == ' ' || rest_.front() != separator)) {
    rest_.remove_prefix(1);
  }
  const std::size_t quote = rest_.starts_with('"') ? closing_quote(rest_) : 0;
  std::size_t end = std::min(quote, rest_.size());
  while (end < rest_.size() && rest_[end] != separator && rest_[end] != other_separator) ++end;
  const std::string_view cell = without_padding(rest_.substr(0, end));
  at_end_ = end == rest_.size();
  rest_.remove_prefix(at_end_ ? end : end + 1);
  const bool quoted = quote != 0 && quote == cell.size() - 1;
  return quoted ? without_padding(cell.substr(1, quote - 1)) : cell;
}

std::vector<std::string_view> split_cells(std::string_view row, char separator) {
  std::vector<std::string_view> cells;
  for (CellReader reader(row, separator); !reader.at_end();) cells.push_back(reader.next());
  return cells;
}

bool has_unclosed_quote(std::string_view cell) {
  return cell.starts_with('"') && closing_quote(cell) == std::string_view::npos;
}

CellParser cell_parser(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(T) -> CellParser { return parse_cell_as<T>; });
}

bool is_number_cell(std::string_view cell, char decimal_mark) {
  return plain_spelling(cell, decimal_mark).has_value();
}

bool is_value_cell(std::string_view cell) {
  return is_number_cell(cell, '.') || is_number_cell(cell, ',') || is_truth_value(cell);
}

bool is_grouped_number(std::string_view cell, char group_mark) {
  const auto take_digits = [&] {
    const std::size_t count = std::min(cell.find_first_not_of(decimal_digits), cell.size());
    cell.remove_prefix(count);
    return count;
  };
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.starts_with('0')) return false;
  const std::size_t leading = take_digits();
  if (leading == 0 || leading > 3 || !cell.starts_with(group_mark)) return false;
  while (cell.starts_with(group_mark)) {
    cell.remove_prefix(1);
    if (take_digits() != 3) return false;
  }
  if (cell.starts_with('.') || cell.starts_with(',')) cell.remove_prefix(1);
  take_digits();
  return cell.empty();
}

std::string cell_problem(std::string_view cell, char decimal_mark, Dtype dtype) {
  if (cell.empty()) return "the cell is empty; write a number, or nan for a missing one";
  if (has_unclosed_quote(cell)) return "a quote is not closed";
  const std::string_view start = cell.substr(0, 100);
  const std::string shown = printable(shortened(start, 40));
  if (is_number_cell(cell, decimal_mark)) {
    return fmt::format("{} cannot hold {}", name_of(dtype), shown);
  }
  const bool points = decimal_mark == '.';
  if (is_number_cell(cell, points ? ',' : '.')) {
    return fmt::format("'{}' {}; if its mark is a decimal one, give 'decimal: {}'", shown,
                       has_thousands_marks(start) ? "may have a thousands separator"
                                                  : "is not written like the file's other numbers",
                       points ? "comma" : "point");
  }
  if (has_thousands_marks(start)) {
    return fmt::format("'{}' may have a thousands separator; save the numbers without one", shown);
  }
  return fmt::format("'{}' is not a number{}", shown,
                     is_truth_value(cell) ? "; it needs the dtype bool" : "");
}

}  // namespace gridrun
