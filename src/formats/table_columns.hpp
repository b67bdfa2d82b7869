// Which of a table's columns go into the array.
#pragma once

#include "formats/table_layout.hpp"

namespace gridrun {

// Sets the layout's places if the options list columns, or if the first one holds row labels.
// Returns how many rows of `top` are thereby known to be no numbers, the last being the header.
std::size_t choose_columns(const TextRows& rows, RowSample top, const TableOptions& options,
                           TableLayout& layout);

// Keeps all but the columns at either edge that are empty all the way down, and have no name.
void keep_filled_columns(RowSample heading, RowSample numbers, TableLayout& layout);

// For a table with one line of text above it, which may be a header that is one name short.
void check_no_unnamed_labels(const TextRows& rows, RowSample top, const TableLayout& layout);

// Whether they are `first`, `first` + 1, and so on, as R and pandas label rows and columns.
bool count_from(std::uint64_t first, std::span<const std::string_view> cells);

}  // namespace gridrun
