#include "formats/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/table_cell.hpp"

namespace gridrun {
namespace {

using Rows = std::span<const TextRow>;

constexpr std::size_t most_heading_rows = 100;
constexpr std::size_t sample_bytes = 128 << 10;

// A name that was wrapped inside its quotes is joined again. An inch mark opens no quote.
std::vector<TextRow> sample_rows(const TextRows& rows) {
  std::vector<TextRow> sample;
  bool is_open = false;
  rows.scan([&](const TextRow& row) {
    TextRow& last = is_open ? sample.back() : sample.emplace_back(row);
    last.text = {last.text.begin(), row.text.end()};
    const auto opens = [&](char at) {
      return has_unclosed_quote(split_cells(last.text, at).back());
    };
    is_open = row.index < most_heading_rows && std::ranges::count(last.text, '"') % 2 == 1 &&
              std::ranges::any_of(std::string_view(",;\t |"), opens);
    return sample.size() < 4 || row.text.end() < sample[0].text.begin() + sample_bytes;
  });
  return sample;
}

bool is_whole(std::string_view cell) { return cell.find_first_not_of("0123456789") > cell.size(); }

// Whether they are `first`, `first` + 1, and so on, as R and pandas label rows and columns.
bool count_from(std::uint64_t first, const Cells& cells) {
  return std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(first++); });
}

// Empty cells do not count against it: they get their own message later.
bool are_values(const Cells& cells) { return std::ranges::all_of(filled(cells), is_value_cell); }

std::string other_width(const TextRow& header, std::size_t names, std::size_t width) {
  return fmt::format(
      "the header names {}, but the rows have {}; give 'columns', 'separator' or 'decimal', or "
      "'skip: {}'",
      counted(names, "column"), width, header.line);
}

class LayoutFinder {
 public:
  LayoutFinder(const TextRows& rows, const TableOptions& options)
      : rows_(rows), options_(options), sample_(sample_rows(rows)) {}

  TableLayout find() {
    find_separator();
    find_header();
    choose_columns();
    find_numbers();
    if (layout_.places.empty()) keep_filled_columns();
    layout_.decimal_mark = options_.decimal.value_or(decimal_mark());
    const bool has_header = !heading_.empty() && skip_heading();
    if (!has_header && !options_.separator && options_.columns.empty()) check_no_split_numbers();
    for (const TextRow& comment : rows_.comments()) check_comment(comment);
    note_guesses();
    return layout_;
  }

 private:
  [[nodiscard]] Cells cells_of(const TextRow& row) const {
    return split_cells(row.text, layout_.separator);
  }

  // Those that are filled and not left out.
  [[nodiscard]] Cells kept_cells(const TextRow& row) const {
    Cells cells = cells_of(row);
    for (std::size_t at = 0; cells.size() == layout_.places.size() && at < cells.size(); ++at) {
      if (layout_.places[at] == TableLayout::left_out) cells[at] = {};
    }
    return filled(cells);
  }

  [[nodiscard]] Cells first_cells(Rows rows) const {
    Cells cells;
    for (const TextRow& row : rows) cells.push_back(CellReader(row.text, layout_.separator).next());
    return cells;
  }

  [[noreturn]] void throw_text_row(const TextRow& row, std::string_view remedy) const {
    const Cells all = cells_of(row);
    for (const std::string_view cell : kept_cells(row)) {
      if (is_value_cell(cell)) continue;
      rows_.refuse(row,
                   fmt::format("column {}: {}; {}", std::ranges::find(all, cell) - all.begin() + 1,
                               cell_problem(cell, layout_.decimal_mark, Dtype::f64), remedy));
    }
    rows_.refuse(row, fmt::format("it is not laid out like the rows below; {}", remedy));
  }

  // From the first row that has several cells. For a single column it is a tab, so that an empty
  // cell beside a number shows.
  [[nodiscard]] char separator_of(Rows rows) const {
    for (const TextRow& row : rows) {
      std::string bare;
      bool quoted = false;
      for (const char c : trim(row.text.substr(0, sample_bytes))) {
        quoted = quoted != (c == '"');
        bare += quoted ? '"' : c;
      }
      const auto has = [&](std::string_view text) { return bare.find(text) != std::string::npos; };
      if (options_.decimal == ',' && !has("\"")) std::erase(bare, ',');
      if (!has(";") && (has(",\t") || has("\t,"))) return ',';
      for (const char separator : {';', '\t', ',', ' '}) {
        if (has({&separator, 1})) return separator;
      }
    }
    return '\t';
  }

  // Rows of nothing but numbers show it best.
  void find_separator() {
    const auto plain = std::ranges::find_if(top_, [&](const TextRow& row) {
      return are_values(split_cells(row.text, separator_of({&row, 1})));
    });
    const Rows best(plain == top_.end() ? &usual_ : &*plain, &sample_.back() + 1);
    layout_.separator = options_.separator.value_or(separator_of(best));
    width_ = cells_of(usual_).size();
  }

  // R and pandas name all columns but that of the row labels. Under an empty name these are text or
  // row numbers. Under none they are words, or quoted while the numbers are not.
  [[nodiscard]] bool heads_row_labels(const TextRow& header) const {
    const Cells names = filled(cells_of(header));
    if (names.size() + 1 != width_ || std::ranges::all_of(names, is_missing_mark)) return false;
    const Rows below(&header + 1, &top_.back() + 1);
    const Cells labels = first_cells(below);
    if (labels.empty() || filled(labels) != labels) return false;
    if (cells_of(header)[0].empty()) {
      if (std::ranges::any_of(names, is_value_cell))
        return count_from(0, names) && count_from(0, labels);
      return std::ranges::none_of(labels, is_value_cell) || std::ranges::all_of(labels, is_whole);
    }
    const auto is_quoted = [&](const TextRow& row) {
      const char end = trim(row.text).back();
      return header.text[0] == '"' && row.text[0] == '"' && end != '"' && end != layout_.separator;
    };
    return std::ranges::none_of(names, is_value_cell) &&
           (std::ranges::all_of(labels, is_name_cell) || std::ranges::all_of(below, is_quoted));
  }

  // It is known if the options or the row labels show it.
  void find_header() {
    const auto named = std::ranges::find(options_.columns, 1, &TableOptions::Column::index);
    const bool by_name = named != options_.columns.end();
    if (options_.header.value_or(by_name)) header_ = top_.data();
    for (const TextRow& row : options_.header ? Rows() : top_) {
      const Cells names = filled(cells_of(row));
      if (by_name ? std::ranges::count(names, std::get<std::string>(*named)) > 0
                  : heads_row_labels(row)) {
        header_ = &row;
        return;
      }
      // Titles end at the first row that is written like the usual one.
      if (!by_name && names.size() == width_ && (row.text[0] == '"') == (usual_.text[0] == '"'))
        return;
    }
  }

  [[nodiscard]] std::size_t place_of(const std::string& name, const Cells& names) const {
    if (names.size() != width_) rows_.refuse(*header_, other_width(*header_, names.size(), width_));
    const auto found = std::ranges::count(names, name);
    if (found == 1) return std::ranges::find(names, name) - names.begin();
    const std::string shown = printable(shortened(name, 40));
    if (found > 1) rows_.refuse(*header_, "two columns are named '" + shown + "'; give numbers");
    const std::string hint = printable(shortened(spelling_hint(name, names), 400));
    rows_.refuse(*header_, fmt::format("no column is named '{}'{}", shown, hint));
  }

  // Sets the places if the options list columns, or if the first one holds row labels.
  void choose_columns() {
    const bool labels = header_ != nullptr && heads_row_labels(*header_);
    if (labels || !options_.columns.empty()) layout_.places.assign(width_, TableLayout::left_out);
    if (labels && options_.columns.empty()) {
      std::iota(layout_.places.begin() + 1, layout_.places.end(), 0);
      layout_.columns = width_ - 1;
      layout_.notes.emplace_back("skipped the row labels in column 1");
    }
    Cells names = header_ ? cells_of(*header_) : Cells();
    if (labels && names.size() < width_) names.insert(names.begin(), "");
    for (const TableOptions::Column& column : options_.columns) {
      const std::string* const name = std::get_if<std::string>(&column);
      const std::uint64_t at = name ? place_of(*name, names) : std::get<std::uint64_t>(column);
      const std::string asks = fmt::format("'columns' asks for column {}", at);
      if (at >= width_)
        rows_.refuse(usual_, fmt::format("{}, but this row's are 0 to {}", asks, width_ - 1));
      if (layout_.places[at] >= 0) rows_.refuse(usual_, asks + " twice");
      layout_.places[at] = static_cast<std::int64_t>(layout_.columns++);
    }
  }

  // They start at the first row that has nothing else, unless the options say where.
  void find_numbers() {
    if (header_ == &top_.back()) rows_.refuse(*header_, "no numbers follow this header");
    const Rows below = top_.subspan(header_ ? header_ + 1 - top_.data() : 0);
    const auto first = std::ranges::find_if(
        below, [&](const TextRow& row) { return options_.header || are_values(kept_cells(row)); });
    if (first == below.end()) {
      throw_text_row(usual_, "list the columns of numbers in 'columns', or give 'separator'");
    }
    layout_.first_row = *first;
    heading_ = {top_.data(), &*first};
    numbers_ = Rows(sample_).subspan(heading_.size());
  }

  // From the first row's first number to its last.
  void keep_filled_columns() {
    const Cells cells = cells_of(numbers_[0]);
    std::size_t first = 0;
    std::size_t end = cells.size();
    while (end > 1 && cells[end - 1].empty()) --end;
    while (first + 1 < end && cells[first].empty()) ++first;
    layout_.places.assign(cells.size(), TableLayout::empty_edge);
    std::iota(layout_.places.data() + first, layout_.places.data() + end, 0);
    layout_.columns = end - first;
    const std::size_t empty = cells.size() - layout_.columns;
    if (empty > 0) layout_.notes.push_back("skipped " + counted(empty, "empty column"));
  }

  // The first number that can be read in only one way decides: 1.5 does, 1.500 does not.
  [[nodiscard]] char decimal_mark() const {
    for (const TextRow& row : numbers_) {
      for (const std::string_view cell : kept_cells(row)) {
        const std::size_t mark = cell.find_first_of(".,");
        if (mark < cell.size() && is_number_cell(cell, cell[mark]) && !is_grouped_number(cell))
          return cell[mark];
      }
    }
    return layout_.separator == ';' ? ',' : '.';
  }

  // A row that is as wide as the table, and just above the numbers, needs a name, or several like
  // 50Hz, and no number. Others may mention a date, a run's number, or the numbers of channels.
  [[nodiscard]] bool may_be_data(const TextRow& row) const {
    const Cells cells = kept_cells(row);
    const auto numbers = std::ranges::count_if(cells, is_any_number_cell);
    if (std::ranges::any_of(cells, has_unclosed_quote)) return true;
    if (2 * numbers > std::ssize(cells) && !is_name_cell(cells[0])) return true;
    if (&row != &heading_.back() || cells.size() != layout_.columns) return false;
    const Cells above = heading_.size() > 1 ? kept_cells((&row)[-1]) : Cells();
    const bool repeats = heading_.size() > 2 && cells.size() > 1 && cells == above;
    const bool has_units = above.size() != cells.size() &&
                           std::ranges::count_if(cells, std::not_fn(is_missing_mark)) > 1;
    return numbers > 0 || repeats || (!has_units && std::ranges::none_of(cells, is_name_cell));
  }

  // Returns whether the rows above the numbers end in a header, and not in a title.
  bool skip_heading() {
    for (const TextRow& row : heading_) {
      if (&row == header_ || !may_be_data(row)) continue;
      throw_text_row(row, fmt::format("if this line is no data, pass it with 'skip: {}'{}",
                                      row.line, row.index == 0 ? " or 'header: true'" : ""));
    }
    const TextRow& last = heading_.back();
    const std::size_t names = kept_cells(last).size();
    const bool spaced = layout_.separator == ' ';  // then names may hold spaces, and titles too
    const bool has_header = names == layout_.columns || (spaced && names > layout_.columns) ||
                            !options_.columns.empty();
    // One name too few may leave row labels unnamed: pandas then starts late, and R counts from 1.
    const bool counts = heading_.size() == 1 && names > 1 && numbers_.size() > 1 &&
                        count_from(1, first_cells(numbers_)) &&
                        std::ranges::none_of(cells_of(last), is_value_cell);
    const bool over_labels = names + 1 == layout_.columns &&
                             (counts || last.text[0] == ' ' || cells_of(last)[0].empty());
    if (!has_header && (header_ || over_labels || (names > 1 && !spaced))) {
      rows_.refuse(last, other_width(last, names, layout_.columns));
    }
    layout_.notes.push_back(fmt::format("skipped the {} on {}", has_header ? "header" : "title",
                                        lines_text(top_[0].line, last.line)));
    return has_header;
  }

  // Commas and spaces may stand inside one number. A leading zero shows that, as in 1,000 or 2,05,
  // and so do rows that each read as one number, where a single column is likely.
  void check_no_split_numbers() const {
    static const TextPattern comma_zero(
        R"((?:^|,) *([+-]?[1-9]\d{0,2},0\d\d\b|^ *[+-]?(?:0|[1-9]\d*),0\d[^,.]*,?$))");
    static const TextPattern space_zero(R"((?:^|\s)([+-]?[1-9]\d{0,2} 0\d\d\b))");
    static const TextPattern whole(
        R"(^\s*([+-]?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?|[+-]?\d+,\d+(?:[eE][+-]?\d+)?)\s*$)");
    const bool commas = layout_.separator == ',';
    if (layout_.columns == 1 || (!commas && layout_.separator != ' ')) return;
    const bool one_is_likely = heading_.empty() ? to_lower(rows_.path().native()).ends_with(".tsv")
                                                : cells_of(heading_.back()).size() == 1;
    const bool all_whole = one_is_likely && std::ranges::all_of(numbers_, [](const TextRow& row) {
                             return whole.is_found_in(row.text);
                           });
    const TextPattern& zero = commas ? comma_zero : space_zero;
    for (const TextRow& row : numbers_) {
      if (const auto text = (all_whole ? whole : zero).last_group_in(row.text)) {
        rows_.refuse(row, fmt::format("'{}' may be one number or several; give 'separator: {}', or "
                                      "save the numbers without a thousands separator",
                                      shortened(trim(*text), 40),
                                      commas ? "comma' or 'decimal: comma" : "space"));
      }
    }
  }

  // A spreadsheet's errors start with #; one that is on no list shows by the numbers beside it, or
  // by its capitals. It also fills a narrow cell with #s, which is told from a rule by the comment
  // that a rule frames.
  [[nodiscard]] bool may_be_row(const TextRow& comment) const {
    static const TextPattern error(R"(^#\p{Lu}\S*$)");
    static const TextPattern lone_error(R"(^#([\p{Lu}_/]{3,}|Deleted)$)");
    static const TextPattern remark(R"(^#(TODO|FIXME|NOTE|XXX|END|EOF)$)");
    const Cells cells = cells_of(comment);
    if (!cells[0].starts_with('#') || comment.index < layout_.first_row.index) return false;
    const bool has_name = std::ranges::any_of(kept_cells(comment), is_name_cell);
    const bool as_wide = cells.size() == layout_.places.size();
    const bool among_rows = layout_.separator != ' ' && comment.index > layout_.first_row.index;
    if (is_missing_mark(cells[0])) return among_rows || (as_wide && !has_name);
    if (layout_.separator == ' ' || !as_wide) return false;
    if (!has_name && cells[0].starts_with("##")) {
      const auto block =
          std::ranges::equal_range(rows_.comments(), comment.index, {}, &TextRow::index);
      return cells.size() > 1 || std::ranges::none_of(block, is_name_cell, &TextRow::text);
    }
    if (comment.index == 0) return false;
    if (cells.size() == 1) return lone_error.is_found_in(cells[0]) && !remark.is_found_in(cells[0]);
    return error.is_found_in(cells[0]) && std::ranges::any_of(cells, is_value_cell);
  }

  void check_comment(const TextRow& comment) const {
    if (comment.text.starts_with("%%MatrixMarket")) {
      rows_.refuse(comment, "it is a Matrix Market file, not a table; save it as a dense .npy");
    }
    if (may_be_row(comment)) throw_text_row(comment, "if it is a comment, put a space after its #");
    // NumPy writes its header as a comment.
    if (options_.header == true && comment.line + 1 == top_[0].line &&
        are_values(kept_cells(top_[0]))) {
      rows_.refuse(comment, "if this comment is the header, leave 'header' out; if not, 'skip' it");
    }
  }

  // What was read in the likelier of two ways.
  void note_guesses() {
    const auto has_comma = [](const TextRow& row) { return row.text.find(',') < row.text.size(); };
    if (!options_.decimal && layout_.decimal_mark == ',' &&
        std::ranges::any_of(numbers_, has_comma)) {
      layout_.notes.emplace_back("read commas as decimal marks");
    }
    static const TextPattern total(R"((?i)^\W*(grand )?(total|sum|summe|gesamt|mean|average)\b)");
    if (layout_.places[0] == TableLayout::left_out &&
        total.is_found_in(rows_.at(rows_.count() - 1).text)) {
      layout_.notes.emplace_back("read the last row as numbers, though it may be a total");
    }
    if (!options_.header && heading_.empty() && numbers_.size() > 1 &&
        count_from(0, cells_of(top_[0]))) {
      layout_.notes.push_back(fmt::format(
          "read line {} as numbers, though pandas writes such a header; 'header' says which it is",
          top_[0].line));
    }
  }

  const TextRows& rows_;
  const TableOptions& options_;
  std::vector<TextRow> sample_;
  Rows top_ = Rows(sample_).first(std::min(sample_.size(), most_heading_rows + 1));
  const TextRow& usual_ = top_[((3 * top_.size()) - 2) / 4];  // seldom a title or a total
  std::size_t width_ = 0;                                     // of the usual row
  const TextRow* header_ = nullptr;
  Rows heading_, numbers_;  // the two parts of the sample
  TableLayout layout_;
};

}  // namespace

TableLayout find_table_layout(const TextRows& rows, const TableOptions& options) {
  TableLayout layout = rows.count() == 0 ? TableLayout() : LayoutFinder(rows, options).find();
  std::ranges::copy(rows.notes(), std::back_inserter(layout.notes));
  return layout;
}

}  // namespace gridrun
