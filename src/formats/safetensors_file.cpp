// A .safetensors file is the length of a JSON header, the header, and then the tensors' bytes.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/stored_array.hpp"
#include "formats/tensor_names.hpp"

namespace gridrun {
namespace {

// Not the records' Json, which keeps keys in order and so takes quadratic time over many of them.
using TensorJson = nlohmann::json;

constexpr std::uint64_t length_bytes = 8;
constexpr std::uint64_t longest_safetensors_header = 16 << 20;

struct TensorEntry {
  std::string type;
  Shape shape;
  std::uint64_t begin = 0;  // counted from the end of the header
  std::uint64_t end = 0;
};

std::string read_safetensors_header(const InputFile& file, const ReadBytes& read) {
  if (file.size() <= length_bytes) throw_bad_file(file.path(), "it is too short for a header");
  std::uint64_t length = 0;
  char first = 0;
  read(0, std::as_writable_bytes(std::span(&length, 1)));
  read(length_bytes, std::as_writable_bytes(std::span(&first, 1)));
  if (first != '{') {
    throw_bad_file(
        file.path(),
        "it is not a .safetensors file; a clone without 'git lfs pull' leaves such a stub");
  }
  if (length > file.size() - length_bytes) {
    throw_bad_file(file.path(), "it is truncated inside its header");
  }
  if (length > longest_safetensors_header) {
    throw_bad_file(file.path(), fmt::format("its header is longer than the limit of {}",
                                            format_bytes(longest_safetensors_header)));
  }
  std::string header(length, '\0');
  read(length_bytes, std::as_writable_bytes(std::span(header)));
  return header;
}

TensorEntry read_tensor_entry(const Path& path, std::string_view name, const TensorJson& json) {
  const auto counts = [&](const char* key) -> std::optional<Shape> {
    const auto list = json.find(key);
    if (list == json.end() || !list->is_array()) return std::nullopt;
    if (!std::ranges::all_of(*list, &TensorJson::is_number_unsigned)) return std::nullopt;
    return list->get<Shape>();
  };
  const auto type = json.find("dtype");
  const std::optional<Shape> shape = counts("shape");
  const Shape offsets = counts("data_offsets").value_or(Shape());
  if (type == json.end() || !type->is_string() || !shape || offsets.size() != 2 ||
      offsets[0] > offsets[1]) {
    throw_bad_file(tensor_label(path, name),
                   "it needs a sound 'dtype', 'shape' and 'data_offsets'");
  }
  return {type->get<std::string>(), *shape, offsets[0], offsets[1]};
}

// The format allows no gap and no overlap, so a file that was cut shows whichever tensor is read.
void require_tensors_to_fill(const Path& path, std::span<const TensorEntry> tensors,
                             std::uint64_t present) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const TensorEntry& tensor : tensors) ranges.emplace_back(tensor.begin, tensor.end);
  std::ranges::sort(ranges);
  std::uint64_t needed = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != needed) throw_bad_file(path, "its tensors overlap, or leave a gap between them");
    needed = end;
  }
  if (needed == present) return;
  throw_bad_file(path, fmt::format("it is {}: its tensors need {}, but {} follow the header",
                                   present < needed ? "truncated" : "too long",
                                   counted(needed, "byte"), present));
}

StoredArray stored_tensor(const std::string& label, const TensorEntry& tensor,
                          std::uint64_t data_offset) {
  // Its names, such as BF16 and F8_E4M3, are among the dtypes' spellings.
  const std::optional<Dtype> dtype = parse_dtype(tensor.type);
  if (!dtype || stored_as(*dtype) != dtype) {
    throw_bad_file(label, fmt::format("it holds {}, for which there is no dtype",
                                      printable(shortened(tensor.type, 40))));
  }
  require_few_axes(label, tensor.shape.size());
  StoredArray array{label, *dtype, tensor.shape, data_offset + tensor.begin};
  if (array.byte_count() != tensor.end - tensor.begin) {
    throw_bad_file(
        label,
        fmt::format("{} {} needs {}, but it has {}", name_of(*dtype), format_shape(array.shape),
                    counted(array.byte_count(), "byte"), tensor.end - tensor.begin));
  }
  return array;
}

}  // namespace

std::unique_ptr<ArrayFile> open_safetensors_file(const InputFile& file,
                                                 const FileOptions& options) {
  const OpenBytes bytes = bytes_of_file(file);
  const std::string text = read_safetensors_header(file, bytes());
  const TensorJson header = TensorJson::parse(text, nullptr, false);
  if (!header.is_object()) throw_bad_file(file.path(), "its header is damaged: it is not JSON");
  std::vector<std::string> names;
  std::vector<TensorEntry> tensors;
  for (const auto& [name, entry] : header.get_ref<const TensorJson::object_t&>()) {
    if (name == "__metadata__") continue;
    names.push_back(name);
    tensors.push_back(read_tensor_entry(file.path(), name, entry));
  }
  const std::uint64_t data_offset = length_bytes + text.size();
  require_tensors_to_fill(file.path(), tensors, file.size() - data_offset);
  const std::size_t chosen = find_tensor(file.path(), names, options.tensor);
  return open_stored_array(
      stored_tensor(tensor_label(file.path(), names[chosen]), tensors[chosen], data_offset),
      [bytes] { return OpenBytes(bytes); });
}

}  // namespace gridrun
