#include "formats/array_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {

void refuse_file(const Path& path, std::string_view cause) {
  throw BadInput(fmt::format("{}: {}", path.native(), cause));
}

void refuse_shapeless_empty_file(const Path& path) {
  refuse_file(path, "it holds no numbers; if an empty array is meant, give the job its shape");
}

void require_stated_shape(const Path& path, const Shape& stated, const Shape& wanted) {
  if (stated == wanted || (stated.empty() && wanted == Shape{1})) return;
  refuse_file(path, fmt::format("its shape is {}, but the job needs {}", format_shape(stated),
                                format_shape(wanted)));
}

std::unique_ptr<ArrayFile> open_array_file(const Path& path) {
  const std::string extension = to_lower(path.extension().native());
  if (extension == ".npy") return open_npy_file(path);
  if (extension == ".bin") return open_raw_file(path);
  if (extension == ".npz") {
    refuse_file(path, "an .npz is an archive of arrays; unzip it, or save one with numpy.save");
  }
  if (extension != ".csv" && extension != ".tsv" && extension != ".txt") {
    refuse_file(path, "an input file must end in .npy, .bin, .csv, .tsv or .txt");
  }
  TextRows rows(path);
  if (rows.count() > 0 && is_indexed_row(rows.at(0).text)) {
    return open_indexed_file(std::move(rows));
  }
  return open_table_file(std::move(rows));
}

}  // namespace gridrun
