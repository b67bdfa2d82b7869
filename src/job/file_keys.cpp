#include "job/file_keys.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {
namespace {

using NamedMark = std::pair<std::string_view, char>;

constexpr auto named_marks = std::to_array<NamedMark>({{"comma", ','},
                                                       {"point", '.'},
                                                       {"semicolon", ';'},
                                                       {"tab", '\t'},
                                                       {"\\t", '\t'},
                                                       {"space", ' '}});

// One character, or its name; else 0.
char read_mark(const Node& node) {
  if (!node.is_scalar()) return 0;
  if (node.text.size() == 1) return node.text[0];
  const auto* const named = std::ranges::find(named_marks, to_lower(node.text), &NamedMark::first);
  return named == named_marks.end() ? '\0' : named->second;
}

char read_separator(const Node& node) {
  const char mark = read_mark(node);
  if (std::string_view(",;\t |:/&~^@*=!").find(mark) == std::string_view::npos) {
    wrong_kind(node, "separator", "comma, semicolon, tab, space, or a character such as \"|\"");
  }
  return mark;
}

char read_decimal_mark(const Node& node) {
  const char mark = read_mark(node);
  if (mark != '.' && mark != ',') wrong_kind(node, "decimal", "point or comma");
  return mark;
}

std::vector<TableOptions::Column> read_columns(Params& params, const Node& node,
                                               bool may_have_header) {
  std::vector<TableOptions::Column> columns;
  for (const Node* const item : as_items(node, "columns")) {
    const std::string& text = as_text(*item, "a column");
    if (text.find_first_not_of("0123456789") == std::string::npos) {
      columns.emplace_back(params.whole(*item, "a column"));
    } else if (may_have_header) {
      columns.emplace_back(text);
    } else {
      throw JobError(*item, "a column's name needs a header; give its number, from 0");
    }
  }
  if (columns.empty()) throw JobError(node, "columns must list at least one name or number");
  return columns;
}

FileOptions read_file_options(Params& params, const Node& entry) {
  FileOptions options;
  TableOptions& table = options.table;
  if (const Node* const node = entry.find("tensor")) options.tensor = as_text(*node, "tensor");
  if (const Node* const node = entry.find("separator")) table.separator = read_separator(*node);
  if (const Node* const node = entry.find("decimal")) table.decimal = read_decimal_mark(*node);
  if (const Node* const node = entry.find("header")) table.header = as_flag(*node, "header");
  if (const Node* const node = entry.find("skip")) table.skip = params.whole(*node, "skip");
  if (const Node* const node = entry.find("columns")) {
    table.columns = read_columns(params, *node, table.header != false);
  }
  return options;
}

}  // namespace

std::shared_ptr<const ArrayFile> open_entry_file(CaseReader& reader, const Node& entry) {
  const Node& name = *entry.find("file");
  const FileOptions options = read_file_options(reader.params, entry);
  const auto file =
      located(name, [&] { return reader.inputs.open(as_text(name, "file"), options); });
  for (const std::string& note : file->notes()) {
    reader.spec.notes.push_back(fmt::format("{}: {}", name.text, note));
  }
  return file;
}

void check_no_file_keys(const Node& entry) {
  for (const std::string_view key :
       {"tensor", "separator", "decimal", "header", "skip", "columns"}) {
    if (const Node* const node = entry.find(key)) {
      throw JobError(*node, fmt::format("'{}' goes with 'file', for a data file", key));
    }
  }
}

}  // namespace gridrun
