#include "formats/table_cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <clocale>

#include "base/json.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "numeric/element.hpp"

namespace gridrun {
namespace {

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

// As from_chars spells a number. The other mark is swapped in, where it is refused.
std::string plain_spelling(std::string_view cell, char decimal_mark) {
  std::string text(cell);
  if (text.starts_with("\u2212")) text.replace(0, 3, "-");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.' || text[i] == ',') text[i] = text[i] == decimal_mark ? '.' : ',';
    const bool fortran_exponent =
        (text[i] == 'D' || text[i] == 'd') && (text[i + 1] == '+' || text[i + 1] == '-');
    if (fortran_exponent) text[i] = 'e';
  }
  return text;
}

// Exact, where f64 would not be: numpy.savetxt writes integers as 9.007199254740993000e+15.
template <class T>
bool parse_integer(const std::string& plain, T& value) {
  const std::size_t e = std::min(plain.find_first_of("eE"), plain.size());
  std::string digits = plain.substr(0, e);
  const std::size_t point = std::min(digits.find('.'), e);
  digits.erase(point, 1);
  value = 0;
  if (digits.find_first_not_of("-0") == std::string::npos) return true;
  const std::int64_t exponent = e < plain.size() ? std::strtoll(&plain[e + 1], nullptr, 10) : 0;
  if (exponent < -std::ssize(plain) || exponent > std::ssize(plain) + 20) return false;
  const std::int64_t whole_digits = static_cast<std::int64_t>(point) + exponent;
  if (std::cmp_less_equal(whole_digits, digits.find_last_not_of('0'))) return false;
  digits.resize(whole_digits, '0');
  return parse_whole_text(digits, value) == std::errc();
}

template <class T>
bool parse_number(std::string_view cell, char decimal_mark, T& value) {
  const bool may_be_plain = std::is_integral_v<T> || decimal_mark == '.';
  if (may_be_plain && parse_whole_text(cell, value) == std::errc()) return true;
  const std::string plain = plain_spelling(cell, decimal_mark);
  if constexpr (std::is_integral_v<T>) {
    return is_number_cell(plain, '.') && parse_integer(plain, value);
  } else {
    // from_chars gives no value for what rounds to zero or to infinity.
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::errc error = parse_whole_text(plain, value);
    if (error == std::errc::result_out_of_range) value = strtod_l(plain.c_str(), nullptr, c_locale);
    return error != std::errc::invalid_argument;
  }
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
  } else if (!parse_number(cell, decimal_mark, parsed)) {
    return false;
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

Cells split_cells(std::string_view row, char separator) {
  Cells cells;
  for (CellReader reader(row, separator); !reader.at_end();) cells.push_back(reader.next());
  return cells;
}

Cells filled(Cells cells) {
  std::erase(cells, std::string_view());
  return cells;
}

bool has_unclosed_quote(std::string_view cell) {
  return cell.starts_with('"') && closing_quote(cell) == std::string_view::npos;
}

CellParser cell_parser(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(T) -> CellParser { return parse_cell_as<T>; });
}

bool is_number_cell(std::string_view cell, char decimal_mark) {
  double ignored = 0;
  return parse_whole_text(plain_spelling(cell, decimal_mark), ignored) !=
         std::errc::invalid_argument;
}

bool is_any_number_cell(std::string_view cell) {
  return is_number_cell(cell, '.') || is_number_cell(cell, ',');
}

bool is_value_cell(std::string_view cell) {
  return is_any_number_cell(cell) || is_truth_value(cell);
}

bool is_grouped_number(std::string_view cell) {
  static const TextPattern grouped(R"(^[+-]?[1-9]\d{0,2}([,.'_\p{Zs}\x{2019}]\d{3})+([.,]\d*)?$)");
  return grouped.is_found_in(cell);
}

bool is_missing_mark(std::string_view cell) {
  // "error", "err" and "Na" are more often names.
  static const TextPattern word(
      R"(^((?i:n/a|n\.a\.|<na>|null|\\n|none|nil|missing|undefined)|NA|na|NaT|ERR|ERROR|Err:\d+|--?|[.?])$)");
  // In every language, most of a spreadsheet's errors look like #DIV/0! or #NAME?.
  static const TextPattern error(
      R"(^#([^a-z\s]+[!?]|N/[ABD]|NV|I/T|\x{41d}/\x{414}|YOK|HI.NYZIK|GETTING_DATA|Error)$)");
  return word.is_found_in(cell) || (cell.starts_with('#') && error.is_found_in(as_utf8(cell)));
}

bool is_name_cell(std::string_view cell) {
  // x1 and PM2.5 are names; 5kg, $5, about 5, O.5 and #### stand for values.
  static const TextPattern spoilt(
      R"(^(([^\pL ]{0,3}|(about|approx\.?|ca\.|[<>~]) -?)\p{Nd}|\pL\d*[.,]\d|(##+)?$))");
  return !is_value_cell(cell) && !is_missing_mark(cell) && !spoilt.is_found_in(as_utf8(cell));
}

std::string cell_problem(std::string_view cell, char decimal_mark, Dtype dtype) {
  if (cell.empty()) return "the cell is empty; write a number, or nan for a missing one";
  if (has_unclosed_quote(cell)) return "a quote is not closed";
  const std::string shown = printable(shortened(cell, 40));
  if (is_number_cell(cell, decimal_mark)) {
    return fmt::format("{} cannot hold {}", name_of(dtype), shown);
  }
  const bool grouped = is_grouped_number(cell);
  const char* const cause = grouped ? "may have a thousands separator" : "is not a number";
  if (is_truth_value(cell)) return fmt::format("'{}' {}; it needs the dtype bool", shown, cause);
  if (!is_any_number_cell(cell)) return fmt::format("'{}' {}", shown, cause);
  return fmt::format("'{}' {}; if its mark is a decimal one, give 'decimal: {}'", shown,
                     grouped ? cause : "is not written like the file's other numbers",
                     decimal_mark == '.' ? "comma" : "point");
}

}  // namespace gridrun
