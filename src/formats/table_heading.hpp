// The lines of a table that are passed over, and the checks that none of them is data.
#pragma once

#include "formats/table_layout.hpp"

namespace gridrun {

// Whether it is a word, rather than a number, one with a typo or a unit, or "N/A".
bool is_name_cell(std::string_view cell);

// Notes the rows above the numbers as a title and a header, and returns whether there is a header.
// Refuses one that may be data instead, unless it is among the first `stated`.
bool read_table_heading(const TextRows& rows, RowSample heading, std::size_t stated,
                        TableLayout& layout);

// Refuses a comment that may be a row, or that says that the rows are no table.
void check_no_false_comments(const TextRows& rows, const TableOptions& options,
                             const TableLayout& layout);

// Names the row's first cell that is no number, and then the `remedy`.
[[noreturn]] void throw_text_row(const TextRows& rows, const TextRow& row,
                                 const TableLayout& layout, std::string_view remedy);

}  // namespace gridrun
