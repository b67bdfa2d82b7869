#include "job/id_spellings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "job/fields.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {
namespace {

constexpr auto released_dtype_spellings =
    words("f32", "f64", "f16", "bf16", "i32", "i64", "u32", "u8", "tf32", "float32", "float",
          "single", "float64", "double", "float16", "half", "bfloat16", "int32", "int", "int32_t",
          "int64", "long", "long long", "int64_t", "uint32", "uint", "unsigned", "unsigned int",
          "uint32_t", "uint8", "uint8_t", "unsigned char", "ubyte");

constexpr auto keys_of_lowercase_words =
    words("op", "verify", "mode", "keep", "launch", "cache", "samples", "timing");

}  // namespace

std::optional<std::string> id_spelling(std::string_view word, std::string_view key,
                                       bool is_users_key) {
  if (std::ranges::count(keys_of_lowercase_words, key) > 0) return to_lower(word);
  const std::optional<Dtype> dtype = key == "dtype" ? parse_dtype(word) : std::nullopt;
  // Under gridrun's own `dtype`, 0.1.0 refused every later spelling, so no old id has one.
  if (!dtype ||
      (is_users_key && std::ranges::count(released_dtype_spellings, to_lower(word)) == 0)) {
    return std::nullopt;
  }
  return std::string(name_of(*dtype));
}

}  // namespace gridrun
