#include "verify/bits_and_tiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace gridrun {
namespace {

std::string_view field_of_bit(Dtype dtype, int bit) {
  if (bit + 1 == static_cast<int>(8 * size_of(dtype))) return "sign";
  const int exponent_bits = dtype == Dtype::f16 ? 5 : 8;
  return bit + 1 + exponent_bits >= static_cast<int>(8 * size_of(dtype)) ? "exponent" : "fraction";
}

std::string format_wrong_bits(const Mismatches& found, std::string_view model) {
  const std::uint64_t bits = found.wrong_bits;
  const int highest = 63 - std::countl_zero(bits);
  const std::string which =
      std::has_single_bit(bits)
          ? fmt::format("only bit {}, in the {},", highest, field_of_bit(found.dtype, highest))
          : fmt::format("bits {:#x}, up to bit {} in the {},", bits, highest,
                        field_of_bit(found.dtype, highest));
  const WrongElement& first = found.examples.front();
  return fmt::format("\n{} {} from what {}'s tensor cores give: {} has {:#0{}x} for {:#0{}x}",
                     which, std::has_single_bit(bits) ? "differs" : "differ", model,
                     format_index(found.shape, first.index), first.got_bits,
                     2 + (2 * size_of(found.dtype)), first.want_bits,
                     2 + (2 * size_of(found.dtype)));
}

std::string format_wrong_tiles(const Mismatches& found, const Shape& tile, std::string_view kind) {
  constexpr std::size_t most_listed = 6;
  const auto in_one_tile = [&](std::size_t axis) {
    const IndexRange& range = found.wrong_axes[axis].range;
    return range.least / tile[axis] == range.greatest / tile[axis];
  };
  std::vector<std::string> places;
  for (const WrongElement& element : found.examples) {
    const std::string place =
        fmt::format("[{}][{}]", element.index / found.columns() / tile[0] * tile[0],
                    element.index % found.columns() / tile[1] * tile[1]);
    if (std::ranges::count(places, place) == 0) places.push_back(place);
  }
  const std::string size = fmt::format("{} x {}", tile[0], tile[1]);
  if (in_one_tile(0) && in_one_tile(1)) {
    return fmt::format("\nall lie in one {} of {}, which starts at {}", kind, size, places[0]);
  }
  const bool all_listed = found.examples.size() == found.wrong && places.size() <= most_listed;
  places.resize(std::min(places.size(), most_listed));
  return fmt::format("\nthey lie in more than one {} of {}, starting at {}{}", kind, size,
                     fmt::join(places, ", "), all_listed ? "" : " and perhaps elsewhere");
}

}  // namespace

std::string format_bits_and_tiles(const Mismatches& found, const Expected& expected) {
  const Shape block = expected.tile ? expected.tile() : Shape();
  return format_wrong_bits(found, expected.model) +
         (block.empty() ? format_wrong_tiles(found, {16, 8}, "mma fragment")
                        : format_wrong_tiles(found, block, "block's tile"));
}

}  // namespace gridrun
