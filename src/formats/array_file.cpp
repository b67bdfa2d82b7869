#include "formats/array_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {
namespace {

// Which of the options mean something for a format.
enum class Holds : std::uint8_t { one_array, tensors, table };

struct InputFormat {
  std::string_view extension;
  OpenFormat* open;
  Holds holds;
};

constexpr auto input_formats = std::to_array<InputFormat>({
    {".npy", open_npy_file, Holds::one_array},
    {".npz", open_npz_file, Holds::tensors},
    {".safetensors", open_safetensors_file, Holds::tensors},
    {".bin", open_raw_file, Holds::one_array},
    {".csv", open_text_file, Holds::table},
    {".tsv", open_text_file, Holds::table},
    {".txt", open_text_file, Holds::table},
});

// ".npz or .safetensors"
std::string extensions_of(std::optional<Holds> holds) {
  std::vector<std::string_view> extensions;
  for (const InputFormat& format : input_formats) {
    if (!holds || format.holds == holds) extensions.push_back(format.extension);
  }
  return fmt::format("{} or {}", fmt::join(extensions.begin(), extensions.end() - 1, ", "),
                     extensions.back());
}

}  // namespace

void throw_bad_file(const std::string& label, std::string_view cause) {
  throw BadInput(fmt::format("{}: {}", label, cause));
}

void throw_shapeless_empty_file(const Path& path) {
  throw_bad_file(path, "it holds no numbers; if an empty array is meant, give the job its shape");
}

void require_stated_shape(const std::string& label, const Shape& stated, const Shape& wanted) {
  if (stated == wanted || (stated.empty() && wanted == Shape{1})) return;
  throw_bad_file(label, fmt::format("its shape is {}, but the job needs {}", format_shape(stated),
                                    format_shape(wanted)));
}

void require_few_axes(const std::string& label, std::size_t axes) {
  if (axes <= max_axes) return;
  throw_bad_file(label, fmt::format("it has more than the limit of {} axes", max_axes));
}

std::unique_ptr<ArrayFile> open_array_file(const Path& path, const FileOptions& options) {
  const auto* const format = std::ranges::find(input_formats, to_lower(path.extension().native()),
                                               &InputFormat::extension);
  if (format == input_formats.end()) {
    throw_bad_file(path, "an input file must end in " + extensions_of(std::nullopt));
  }
  if (options.tensor && format->holds != Holds::tensors) {
    throw_bad_file(path, "'tensor' is for a file that ends in " + extensions_of(Holds::tensors));
  }
  if (options.table != TableOptions() && format->holds != Holds::table) {
    throw_bad_file(path,
                   "a table's keys are for a file that ends in " + extensions_of(Holds::table));
  }
  return format->open(InputFile(path), options);
}

}  // namespace gridrun
