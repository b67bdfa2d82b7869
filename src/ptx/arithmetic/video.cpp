// The video instructions: scalar ones on a word, half or byte, and SIMD ones on all of them.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/definitions.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

using VideoFunction = std::int64_t (*)(const Form&, std::int64_t a, std::int64_t b);

std::int64_t video_add(const Form&, std::int64_t a, std::int64_t b) { return a + b; }
std::int64_t video_sub(const Form&, std::int64_t a, std::int64_t b) { return a - b; }
std::int64_t video_min(const Form&, std::int64_t a, std::int64_t b) { return std::min(a, b); }
std::int64_t video_max(const Form&, std::int64_t a, std::int64_t b) { return std::max(a, b); }
std::int64_t video_absdiff(const Form&, std::int64_t a, std::int64_t b) { return std::abs(a - b); }

std::int64_t video_average(const Form&, std::int64_t a, std::int64_t b) {
  return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
}

std::int64_t video_set(const Form& form, std::int64_t a, std::int64_t b) {
  return form.comparison & outcome_of(a, b) ? 1 : 0;
}

template <bool Left>
std::int64_t video_shift(const Form& form, std::int64_t a, std::int64_t b) {
  const std::int64_t count = form.has("clamp") ? std::min<std::int64_t>(b, 32) : b % 32;
  return Left ? a << count : a >> count;
}

// Part i of source 0 (a) or 1 (b), taken from `bits`. vset names no type for its result.
std::int64_t selected(const Form& form, int source, Bits bits, int i = 0) {
  const Selector& selector = form.selectors.at(source + 1);
  const Type& type = form.types.at(form.comparison ? source : source + 1);
  const Bits part = bits >> (selector.parts.at(i) * selector.width);
  return as_signed(extended(part, selector.width, type.is_signed()));
}

std::int64_t video_result(const Form& form, std::int64_t value) {
  if (!form.has("sat")) return value;
  return as_signed(saturated(value, form.selectors[0].width, form.type().is_signed()));
}

Bits merged(Bits whole, std::int64_t value, int part, int width) {
  const Bits mask = low_bits(width) << (part * width);
  return (whole & ~mask) | (static_cast<Bits>(value) << (part * width) & mask);
}

template <VideoFunction Function>
Bits scalar_video(const Form& form, Lane& x) {
  const auto value =
      video_result(form, Function(form, selected(form, 0, x.a), selected(form, 1, x.b)));
  const std::int64_t c = as_signed(extended(x.c, 32, form.type().is_signed()));
  if (form.has("add")) return value + x.c;
  if (form.has("min")) return std::min(value, c);
  if (form.has("max")) return std::max(value, c);
  return value;
}

template <VideoFunction Function>
Bits simd_video(const Form& form, Lane& x) {
  const Selector& written = form.selectors[0];
  const Bits both = x.b << 32 | x.a;
  Bits result = x.c;
  for (const int part : std::span(written.parts).first(written.count)) {
    const auto value = video_result(
        form, Function(form, selected(form, 0, both, part), selected(form, 1, both, part)));
    result = form.has("add") ? result + value : merged(result, value, part, written.width);
  }
  return result;
}

Bits video_multiply_add(const Form& form, Lane& x) {
  const bool negate_product = form.selectors[1].negated != form.selectors[2].negated;
  const bool negate_c = form.selectors[3].negated;
  const Int128 product = Int128{selected(form, 0, x.a)} * selected(form, 1, x.b);
  const Int128 c = as_signed(extended(x.c, 32, true));
  Int128 sum = (negate_product ? -product : product) + (negate_c ? -c : c);
  if (form.has("po")) ++sum;
  if (form.has("shr7")) sum >>= 7;
  if (form.has("shr15")) sum >>= 15;
  return form.has("sat") ? saturated(sum, 32, true) : static_cast<Bits>(sum);
}

// Reads "b1", "h10" or "b7654". Gives nothing unless each digit is below `limit_in_bits` / width.
std::optional<Selector> parse_selector(std::string_view text, int limit_in_bits) {
  if (text.size() < 2 || text.size() > 5 || (text[0] != 'b' && text[0] != 'h')) return std::nullopt;
  Selector selector{static_cast<std::uint8_t>(text[0] == 'b' ? 8 : 16)};
  for (std::size_t i = text.size() - 1; i > 0; --i) {
    if (text[i] < '0' || (text[i] - '0') * selector.width >= limit_in_bits) return std::nullopt;
    selector.parts.at(selector.count++) = text[i] - '0';
  }
  return selector;
}

std::optional<Selector> scalar_selector(std::string_view text, std::size_t operand, bool is_mad) {
  const bool negated = is_mad && operand > 0 && text.starts_with('-');
  if (negated) text.remove_prefix(1);
  if (text.empty()) return Selector{.negated = negated};
  auto selector = parse_selector(text, 32);
  if (!selector || selector->count != 1 || operand == 0 || operand == 3) return {};
  selector->negated = negated;
  return selector;
}

std::optional<Selector> simd_selector(std::string_view text, std::size_t operand, int count) {
  constexpr std::array<std::string_view, 3> halves{"h10", "h10", "h32"};
  constexpr std::array<std::string_view, 3> bytes{"b3210", "b3210", "b7654"};
  if (operand == 3) return text.empty() ? std::optional(Selector{}) : std::nullopt;
  if (text.empty()) text = (count == 2 ? halves : bytes).at(operand);
  const auto selector = parse_selector(text, operand == 0 ? 32 : 64);
  if (!selector || selector->width * count != 32) return std::nullopt;
  return operand == 0 || std::cmp_equal(selector->count, count) ? selector : std::nullopt;
}

// The H100 has no scalar video instructions, and what ptxas puts in their place does not always
// follow the manual. Only the forms on which the two agree are here.
constexpr auto video_rows = std::to_array<Definition>({
    {"vadd WORD WORD WORD add?", "u=uuu", scalar_video<video_add>},
    {"vadd s32 WORD WORD sat add|min|max?", "u=uuu", scalar_video<video_add>},
    {"vsub WORD WORD WORD add?", "u=uuu", scalar_video<video_sub>},
    {"vsub s32 WORD WORD sat add|min|max?", "u=uuu", scalar_video<video_sub>},
    {"vabsdiff WORD WORD WORD add|min|max?", "u=uuu", scalar_video<video_absdiff>},
    {"vabsdiff s32 WORD WORD sat add|min|max?", "u=uuu", scalar_video<video_absdiff>},
    {"vmin s32 WORD WORD sat? add|min|max?", "u=uuu", scalar_video<video_min>},
    {"vmin u32 u32 u32 sat? add|min|max?", "u=uuu", scalar_video<video_min>},
    {"vmax s32 WORD WORD sat? add|min|max?", "u=uuu", scalar_video<video_max>},
    {"vmax u32 u32 u32 sat? add|min|max?", "u=uuu", scalar_video<video_max>},
    {"vshl WORD WORD u32 clamp|wrap add?", "u=uuu", scalar_video<video_shift<true>>},
    {"vshr WORD WORD u32 sat? clamp|wrap add?", "u=uuu", scalar_video<video_shift<false>>},
    {"vset WORD WORD ORDER add|min|max?", "u=uuu", scalar_video<video_set>},
    {"vmad WORD WORD WORD po?", "u=uuu", video_multiply_add},
    {"vmad WORD s32 s32 po? sat? shr7|shr15?", "u=uuu", video_multiply_add},
    {"vadd2|vadd4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_add>},
    {"vsub2|vsub4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_sub>},
    {"vavrg2|vavrg4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_average>},
    {"vabsdiff2|vabsdiff4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_absdiff>},
    {"vmin2|vmin4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_min>},
    {"vmax2|vmax4 WORD WORD WORD sat|add?", "u=uuu", simd_video<video_max>},
    {"vset2|vset4 WORD WORD ORDER add?", "u=uuu", simd_video<video_set>},
});

}  // namespace

std::span<const Definition> video_definitions() { return video_rows; }

bool is_video(std::string_view name) { return name.starts_with('v'); }

void set_selectors(Form& form, std::string_view name, std::span<const std::string_view> selectors) {
  const std::string_view opcode = name.substr(0, name.find('.'));
  const bool is_simd = opcode.ends_with('2') || opcode.ends_with('4');
  const bool is_mad = opcode == "vmad";
  for (std::size_t i = 0; i < form.selectors.size(); ++i) {
    const std::string_view text = i < selectors.size() ? selectors[i] : "";
    const auto selector =
        is_simd ? simd_selector(text, i, opcode.back() - '0') : scalar_selector(text, i, is_mad);
    if (!selector) {
      throw UnsupportedForm(std::string(name) + ": operand " + std::to_string(i + 1) +
                            " cannot take the selector " + std::string(text));
    }
    form.selectors.at(i) = *selector;
  }
  const bool accumulates = form.has("add") || form.has("min") || form.has("max");
  if (!is_simd && !is_mad && !accumulates) form.source_count = 2;
}

}  // namespace gridrun::ptx::arithmetic
