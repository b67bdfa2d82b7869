// What the readers behind open_array_file share.
#pragma once

#include <memory>
#include <string_view>

#include "formats/array_file.hpp"

namespace gridrun {

// A format is one of these, and a row of the table in array_file.cpp.
using OpenFormat = std::unique_ptr<ArrayFile>(const InputFile& file, const FileOptions& options);
OpenFormat open_npy_file, open_npz_file, open_safetensors_file, open_raw_file, open_text_file;

// Throws "<label>: <cause>". A label is the file's path, and perhaps a part of the file.
[[noreturn]] void throw_bad_file(const std::string& label, std::string_view cause);

// A failed export leaves an empty file, so one counts as an array only if the job says so.
[[noreturn]] void throw_shapeless_empty_file(const Path& path);

// For a file that states its shape. One of no axes also fits [1].
void require_stated_shape(const std::string& label, const Shape& stated, const Shape& wanted);
void require_few_axes(const std::string& label, std::size_t axes);

}  // namespace gridrun
