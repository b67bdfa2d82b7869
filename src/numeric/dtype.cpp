#include "numeric/dtype.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gridrun {
namespace {

struct Spelling {
  std::string_view text;
  Dtype dtype;
};

// gridrun's own spelling of each dtype comes first.
constexpr auto spellings = std::to_array<Spelling>({
    {"f32", Dtype::f32},       {"f64", Dtype::f64},
    {"f16", Dtype::f16},       {"bf16", Dtype::bf16},
    {"i32", Dtype::i32},       {"i64", Dtype::i64},
    {"u32", Dtype::u32},       {"u8", Dtype::u8},
    {"tf32", Dtype::tf32},     {"float32", Dtype::f32},
    {"float", Dtype::f32},     {"single", Dtype::f32},
    {"float64", Dtype::f64},   {"double", Dtype::f64},
    {"float16", Dtype::f16},   {"half", Dtype::f16},
    {"bfloat16", Dtype::bf16}, {"int32", Dtype::i32},
    {"int", Dtype::i32},       {"int32_t", Dtype::i32},
    {"int64", Dtype::i64},     {"long", Dtype::i64},
    {"long long", Dtype::i64}, {"int64_t", Dtype::i64},
    {"uint32", Dtype::u32},    {"uint", Dtype::u32},
    {"unsigned", Dtype::u32},  {"unsigned int", Dtype::u32},
    {"uint32_t", Dtype::u32},  {"uint8", Dtype::u8},
    {"uint8_t", Dtype::u8},    {"unsigned char", Dtype::u8},
    {"ubyte", Dtype::u8},
});

}  // namespace

std::string_view name_of(Dtype dtype) { return spellings.at(static_cast<std::size_t>(dtype)).text; }

std::optional<Dtype> parse_dtype(std::string_view spelling) {
  const std::string lower = to_lower(spelling);
  const auto* found = std::ranges::find(spellings, lower, &Spelling::text);
  if (found == spellings.end()) return std::nullopt;
  return found->dtype;
}

std::vector<std::string_view> dtype_spellings() {
  std::vector<std::string_view> texts(spellings.size());
  std::ranges::transform(spellings, texts.begin(), &Spelling::text);
  return texts;
}

}  // namespace gridrun
