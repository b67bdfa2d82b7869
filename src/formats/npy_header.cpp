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

struct NpyType {
  std::string_view code;
  Dtype dtype;
};

// ml_dtypes saves its types as V, bytes with no meaning, except for e5m2.
constexpr auto npy_types = std::to_array<NpyType>({
    {"f4", Dtype::f32},
    {"f8", Dtype::f64},
    {"f2", Dtype::f16},
    {"V2", Dtype::bf16},
    {"V1", Dtype::f8e4m3},
    {"f1", Dtype::f8e5m2},
    {"i1", Dtype::i8},
    {"i2", Dtype::i16},
    {"i4", Dtype::i32},
    {"i8", Dtype::i64},
    {"u1", Dtype::u8},
    {"u2", Dtype::u16},
    {"u4", Dtype::u32},
    {"u8", Dtype::u64},
    {"b1", Dtype::boolean},
});

// NumPy cannot load f1. So e5m2 is written as V1, followed by this, which NumPy passes over.
constexpr std::string_view e5m2_comment = "# f8e5m2";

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
  NpyDictionary(const std::string& label, std::string_view text) : rest_(text), array_{label} {}

  StoredArray parse() {
    std::set<std::string_view> keys;
    expect("{");
    for_each_item("}", [&] {
      const std::string_view key = take_string();
      if (!keys.insert(key).second) damaged("a key is repeated");
      expect(":");
      take_value_of(key);
    });
    if (keys.size() != 3) damaged("it needs 'descr', 'fortran_order' and 'shape'");
    if (array_.either_fp8 && take(e5m2_comment)) array_.dtype = Dtype::f8e5m2;
    if (!trim(rest_).empty()) damaged("text follows its closing brace");
    return array_;
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    throw_bad_file(array_.label, fmt::format("its .npy header is damaged: {}", cause));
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
      array_.fortran_order = take("True");
      if (!array_.fortran_order) expect("False");
    } else if (key == "shape") {
      expect("(");
      for_each_item(")", [&] { take_axis(); });
    } else {
      damaged(fmt::format("unknown key '{}'", printable(shortened(key, 40))));
    }
  }

  void take_type() {
    if (take("[") || take("(")) {
      throw_bad_file(array_.label,
                     "it holds a structured array; save one of its fields as a plain array");
    }
    const std::string_view descr = take_string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* type = std::ranges::find(npy_types, code, &NpyType::code);
    if (type == npy_types.end()) {
      throw_bad_file(array_.label,
                     fmt::format("it holds {} ('{}'); save it as floats or integers of up to "
                                 "64 bits",
                                 unreadable_npy_kind(code), printable(shortened(descr, 40))));
    }
    array_.dtype = type->dtype;
    array_.either_fp8 = code == "V1";
    array_.big_endian = descr.starts_with('>') && size_of(type->dtype) > 1;
  }

  void take_axis() {
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc()) damaged("a size in its shape is not a 64-bit count");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's long
    array_.shape.push_back(size);
    require_few_axes(array_.label, array_.shape.size());
  }

  std::string_view rest_;
  StoredArray array_;
};

void require_npy_magic(const std::string& label, const std::string& start) {
  if (start.empty()) throw_bad_file(label, "it is empty");
  if (start.starts_with("PK")) throw_bad_file(label, "it is an .npz archive, so name it that");
  if (!npy_magic.starts_with(start)) {
    throw_bad_file(label, "it is not a .npy file; raw elements belong in a .bin, text in a .csv");
  }
}

void require_npy_size(const StoredArray& array, std::uint64_t present) {
  const std::uint64_t needed = array.byte_count();
  if (needed == present) return;
  throw_bad_file(array.label, fmt::format("it is {}: {} {} needs {}, but {} follow the header",
                                          present < needed ? "truncated" : "too long for one array",
                                          name_of(array.dtype), format_shape(array.shape),
                                          counted(needed, "byte"), present));
}

}  // namespace

StoredArray read_npy_header(const std::string& label, std::uint64_t size, const ReadPrefix& read) {
  const auto prefix = [&](std::uint64_t length) {
    if (size < length) throw_bad_file(label, "it is truncated inside its .npy header");
    std::string text(length, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  };
  require_npy_magic(label, prefix(std::min(size, npy_magic.size())));
  constexpr std::size_t length_offset = npy_magic.size() + 2;
  const auto version = static_cast<unsigned char>(prefix(length_offset)[npy_magic.size()]);
  if (version < 1 || version > 3) {
    throw_bad_file(label, fmt::format("it is .npy version {}; 1 to 3 are known", version));
  }
  const std::size_t text_offset = length_offset + (version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, &prefix(text_offset)[length_offset], text_offset - length_offset);
  if (length > longest_npy_header) {
    throw_bad_file(label, fmt::format("its .npy header is longer than the limit of {}",
                                      format_bytes(longest_npy_header)));
  }
  const std::string text = prefix(text_offset + length).substr(text_offset);
  StoredArray array = NpyDictionary(label, text).parse();
  array.offset = text_offset + length;
  require_npy_size(array, size - array.offset);
  return array;
}

std::string format_npy_header(Dtype dtype, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t text_offset = npy_magic.size() + 4;
  const bool is_e5m2 = dtype == Dtype::f8e5m2;
  const std::string_view code =
      is_e5m2 ? "V1" : std::ranges::find(npy_types, stored_as(dtype), &NpyType::dtype)->code;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}{}",
                                 size_of(dtype) == 1 ? '|' : '<', code, fmt::join(shape, ", "),
                                 shape.size() == 1 ? "," : "", is_e5m2 ? e5m2_comment : "");
  text.append(alignment - 1 - ((text_offset + text.size()) % alignment), ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace gridrun
