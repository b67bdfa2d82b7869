// Text with one `[i][j] value` a line.
#pragma once

#include "formats/array_file.hpp"
#include "formats/text_rows.hpp"

namespace gridrun {

bool is_indexed_row(std::string_view text);
std::unique_ptr<ArrayFile> open_indexed_file(TextRows rows);

}  // namespace gridrun
