#pragma once

// What the readers behind open_array_file share.

#include <memory>
#include <string_view>

#include "formats/array_file.hpp"
#include "formats/text_rows.hpp"

namespace gridrun {

std::unique_ptr<ArrayFile> open_npy_file(const Path& path);
std::unique_ptr<ArrayFile> open_raw_file(const Path& path);
std::unique_ptr<ArrayFile> open_table_file(TextRows rows);
// One `[i][j] value` a line.
std::unique_ptr<ArrayFile> open_indexed_file(TextRows rows);
bool is_indexed_row(std::string_view text);

// Throws "<path>: <cause>".
[[noreturn]] void refuse_file(const Path& path, std::string_view cause);

// A failed export leaves an empty file, so one counts as an array only if the job says so.
[[noreturn]] void refuse_shapeless_empty_file(const Path& path);

// For a file that states its shape. One of no axes also fits [1].
void require_stated_shape(const Path& path, const Shape& stated, const Shape& wanted);

}  // namespace gridrun
