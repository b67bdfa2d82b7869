#include "formats/array_writer.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/npy_header.hpp"

namespace gridrun {
namespace {

OutputFormat required_output_format(const Path& path) {
  const std::optional<OutputFormat> format = output_format(path);
  if (!format) throw_bad_file(path, "an output file must end in .npy, .bin, .csv or .txt");
  return *format;
}

void append_csv(std::string& text, Dtype dtype, const Shape& shape, std::uint64_t first,
                ConstBytes elements) {
  const std::uint64_t columns = shape.size() > 1 ? shape.back() : 1;
  std::uint64_t column = first % columns;
  for (std::size_t offset = 0; offset < elements.size(); offset += size_of(dtype)) {
    append_element(text, dtype, &elements[offset]);
    if (++column == columns) column = 0;
    text += column == 0 ? '\n' : ',';
  }
}

void append_indexed(std::string& text, Dtype dtype, const Shape& shape, std::uint64_t first,
                    ConstBytes elements) {
  const std::uint64_t columns = shape.empty() ? 1 : shape.back();
  std::string row_prefix;  // up to the last bracket: "[3]["
  for (std::size_t offset = 0; offset < elements.size(); offset += size_of(dtype), ++first) {
    const std::uint64_t column = first % columns;
    if (offset == 0 || column == 0) {
      row_prefix = format_index(shape, first);
      row_prefix.resize(row_prefix.rfind('[') + 1);
    }
    text += row_prefix;
    if (!shape.empty()) text += fmt::format_int(column).c_str();
    text += "] ";
    append_element(text, dtype, &elements[offset]);
    text += '\n';
  }
}

}  // namespace

std::optional<OutputFormat> output_format(const Path& file) {
  const std::string extension = to_lower(file.extension().native());
  if (extension == ".npy") return OutputFormat::npy;
  if (extension == ".bin") return OutputFormat::bin;
  if (extension == ".csv") return OutputFormat::csv;
  if (extension == ".txt") return OutputFormat::txt;
  return std::nullopt;
}

std::uint64_t least_file_size(OutputFormat format, Dtype dtype, const Shape& shape) {
  const std::uint64_t count = element_count(shape);
  const std::uint64_t raw = saturating_multiply(count, size_of(dtype));
  switch (format) {
    case OutputFormat::npy: return saturating_add(raw, format_npy_header(dtype, shape).size());
    case OutputFormat::csv: return saturating_multiply(count, 2);                       // "0,"
    case OutputFormat::txt: return saturating_multiply(count, (3 * shape.size()) + 3);  // "[0] 0\n"
    case OutputFormat::bin: break;
  }
  return raw;
}

ArrayWriter::ArrayWriter(const Path& path, Dtype dtype, Shape shape)
    : format_(required_output_format(path)), dtype_(dtype), shape_(std::move(shape)), file_(path) {
  constexpr std::uint64_t worth_reserving = 1 << 20;
  const std::uint64_t size = least_file_size(format_, dtype_, shape_);
  if (size >= worth_reserving) file_.reserve(size);
  if (format_ == OutputFormat::npy) file_.write(format_npy_header(dtype_, shape_));
}

ConstBytes ArrayWriter::encode(std::uint64_t first, ConstBytes elements,
                               std::string& scratch) const {
  if (elements.empty() || format_ == OutputFormat::npy || format_ == OutputFormat::bin) {
    return elements;
  }
  scratch.clear();
  if (format_ == OutputFormat::csv) {
    append_csv(scratch, dtype_, shape_, first, elements);
  } else {
    append_indexed(scratch, dtype_, shape_, first, elements);
  }
  return std::as_bytes(std::span(scratch));
}

void ArrayWriter::append(ConstBytes encoded) { file_.write(encoded); }

void ArrayWriter::commit() { file_.commit(); }

}  // namespace gridrun
