#include "formats/npy_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/text.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::uint64_t longest_npy_header = 1 << 20;

constexpr auto npy_types = std::to_array<NpyType>({
    {'f', 4, "f32", Dtype::f32},
    {'f', 8, "f64", Dtype::f64},
    {'f', 2, "f16", Dtype::f16},
    {'V', 2, "bf16", Dtype::bf16},
    {'i', 4, "i32", Dtype::i32},
    {'i', 8, "i64", Dtype::i64},
    {'u', 4, "u32", Dtype::u32},
    {'u', 1, "u8", Dtype::u8},
    {'i', 1, "i8", Dtype::i8},
    {'i', 2, "i16", Dtype::i16},
    {'u', 2, "u16", Dtype::u16},
    {'u', 8, "u64", Dtype::u64},
    {'b', 1, "bool", Dtype::boolean},
    {'V', 1, "f8e4m3", Dtype::f8e4m3},
    {'f', 1, "f8e5m2", Dtype::f8e5m2},
});

std::string_view unreadable_npy_kind(std::string_view code) {
  switch (code.empty() ? '?' : code.front()) {
    case 'O': return "pickled Python objects";
    case 'c': return "complex numbers";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or times";
    default: return "an unsupported dtype";
  }
}

// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
class NpyDictionary {
 public:
  NpyDictionary(const Path& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    for_each_item("}", [&] {
      const std::string_view key = take_string();
      if (!keys.insert(key).second) damaged("a key is repeated");
      expect(":");
      take_value_of(key);
    });
    if (keys.size() != 3) damaged("it needs 'descr', 'fortran_order' and 'shape'");
    if (!trim(rest_).empty()) damaged("text follows its closing brace");
    return header_;
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    refuse_file(path_, fmt::format("its .npy header is damaged: {}", cause));
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged(fmt::format("expected '{}'", token));
  }

  template <class Item>
  void for_each_item(std::string_view closing, const Item& take_item) {
    while (!take(closing)) {
      take_item();
      if (take(",")) continue;
      expect(closing);
      break;
    }
  }

  std::string_view take_string() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!take(quote)) continue;
      const std::string_view text = rest_.substr(0, rest_.find(quote));
      rest_.remove_prefix(text.size());
      expect(quote);
      return text;
    }
    damaged("expected a quoted name");
  }

  void take_value_of(std::string_view key) {
    if (key == "descr") {
      take_type();
    } else if (key == "fortran_order") {
      header_.fortran_order = take("True");
      if (!header_.fortran_order) expect("False");
    } else if (key == "shape") {
      expect("(");
      for_each_item(")", [&] { take_axis(); });
    } else {
      damaged(fmt::format("unknown key '{}'", printable(shortened(key, 40))));
    }
  }

  void take_type() {
    if (take("[") || take("(")) {
      refuse_file(path_, "it holds a structured array; save one of its fields as a plain array");
    }
    const std::string_view descr = take_string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* type = std::ranges::find(npy_types, code, [](const NpyType& known) {
      return fmt::format("{}{}", known.kind, known.size);
    });
    if (type == npy_types.end()) {
      refuse_file(path_, fmt::format("it holds {} ('{}'); save it as floats or integers of up to "
                                     "64 bits",
                                     unreadable_npy_kind(code), printable(shortened(descr, 40))));
    }
    header_.type = *type;
    header_.big_endian = descr.starts_with('>') && type->size > 1;
  }

  void take_axis() {
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc()) damaged("a size in its shape is not a 64-bit count");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's long
    if (header_.shape.size() == max_axes) {
      refuse_file(path_, fmt::format("it has more than the limit of {} axes", max_axes));
    }
    header_.shape.push_back(size);
  }

  const Path& path_;
  std::string_view rest_;
  NpyHeader header_;
};

std::string read_npy_prefix(const InputFile& file, std::uint64_t bytes) {
  if (file.size() < bytes) refuse_file(file.path(), "it is truncated inside its .npy header");
  std::string prefix(bytes, '\0');
  file.read_at(0, std::as_writable_bytes(std::span(prefix)));
  return prefix;
}

void require_npy_magic(const InputFile& file) {
  const std::string start = read_npy_prefix(file, std::min(file.size(), npy_magic.size()));
  if (start.empty()) refuse_file(file.path(), "it is empty");
  if (start.starts_with("PK")) {
    refuse_file(file.path(), "it is an .npz archive; unzip it, or save one array with numpy.save");
  }
  if (!npy_magic.starts_with(start)) {
    refuse_file(file.path(),
                "it is not a .npy file; raw elements belong in a .bin, text in a .csv");
  }
}

void require_npy_size(const InputFile& file, const NpyHeader& header) {
  const std::uint64_t needed = saturating_multiply(element_count(header.shape), header.type.size);
  const std::uint64_t present = file.size() - header.data_offset;
  if (needed == present) return;
  refuse_file(file.path(), fmt::format("it is {}: {} {} needs {}, but {} follow the header",
                                       present < needed ? "truncated" : "too long for one array",
                                       header.type.name, format_shape(header.shape),
                                       counted(needed, "byte"), present));
}

}  // namespace

NpyHeader read_npy_header(const InputFile& file) {
  require_npy_magic(file);
  constexpr std::size_t length_offset = npy_magic.size() + 2;
  const auto version =
      static_cast<unsigned char>(read_npy_prefix(file, length_offset)[npy_magic.size()]);
  if (version < 1 || version > 3) {
    refuse_file(file.path(), fmt::format("it is .npy version {}; 1 to 3 are known", version));
  }
  const std::size_t text_offset = length_offset + (version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, &read_npy_prefix(file, text_offset)[length_offset],
              text_offset - length_offset);
  if (length > longest_npy_header) {
    refuse_file(file.path(), fmt::format("its .npy header is longer than the limit of {}",
                                         format_bytes(longest_npy_header)));
  }
  const std::string prefix = read_npy_prefix(file, text_offset + length);
  NpyHeader header =
      NpyDictionary(file.path(), std::string_view(prefix).substr(text_offset)).parse();
  header.data_offset = prefix.size();
  require_npy_size(file, header);
  return header;
}

std::string format_npy_header(Dtype dtype, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t text_offset = npy_magic.size() + 4;
  const NpyType& type = *std::ranges::find(npy_types, stored_as(dtype), &NpyType::dtype);
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 type.size == 1 ? '|' : '<', type.kind, type.size,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.append(alignment - 1 - ((text_offset + text.size()) % alignment), ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace gridrun
