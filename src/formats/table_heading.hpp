#pragma once

// The text above a table's numbers.

#include <span>
#include <string_view>

#include "formats/table_layout.hpp"

namespace gridrun {

// Whether the cell seems meant as a value: a number, one with a typo or a unit, or "N/A".
bool resembles_value(std::string_view cell);

// Notes `heading` in the layout as a title and a header. Refuses a row that may be data instead.
void read_table_heading(const TextRows& rows, std::span<const TextRow> heading,
                        TableLayout& layout);

}  // namespace gridrun
