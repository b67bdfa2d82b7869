// Where ldmatrix, stmatrix, wmma.load and wmma.store find each lane's values in memory.
#include <algorithm>
#include <string>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/syntax.hpp"
#include "ptx/matrix/fragment.hpp"
#include "ptx/matrix/matrix.hpp"

namespace gridrun::ptx::matrix {
namespace {

constexpr std::string_view plain_transfers =
    "ldmatrix|stmatrix sync aligned m8n8 x1|x2|x4 trans? b16";

constexpr auto wmma_transfers = std::to_array<std::string_view>({
    "wmma load a|b sync aligned row|col m16n16k16|m8n32k16|m32n8k16 f16|bf16|s8|u8",
    "wmma load a|b sync aligned row|col m16n16k8 tf32",
    "wmma load a|b sync aligned row|col m8n8k4 f64",
    "wmma load a sync aligned row m8n8k32 s4|u4",
    "wmma load b sync aligned col m8n8k32 s4|u4",
    "wmma load a sync aligned row m8n8k128 b1",
    "wmma load b sync aligned col m8n8k128 b1",
    "wmma load c sync aligned row|col m16n16k16|m8n32k16|m32n8k16 f16|f32|s32",
    "wmma load c sync aligned row|col m16n16k8 f32",
    "wmma load c sync aligned row|col m8n8k4 f64",
    "wmma load c sync aligned row|col m8n8k32|m8n8k128 s32",
    "wmma store d sync aligned row|col m16n16k16|m8n32k16|m32n8k16 f16|f32|s32",
    "wmma store d sync aligned row|col m16n16k8 f32",
    "wmma store d sync aligned row|col m8n8k4 f64",
    "wmma store d sync aligned row|col m8n8k32|m8n8k128 s32",
});

// One piece for each run of elements that are neighbours both in a register and in memory.
std::vector<Piece> pieces_of(const Fragment& fragment, bool row_major) {
  const int width = fragment.type.width;
  std::vector<Piece> pieces;
  for (const Element& element : fragment.elements) {
    if (element.shift % 8 != 0) continue;
    const Piece piece{
        element.lane,
        element.register_index,
        static_cast<std::uint8_t>(element.shift / 8),
        static_cast<std::uint8_t>(std::max(width / 8, 1)),
        static_cast<std::uint8_t>(row_major ? element.row : element.column),
        static_cast<std::uint16_t>((row_major ? element.column : element.row) * width / 8)};
    if (element.shift != 0 && piece.row == pieces.back().row) {
      pieces.back().size += piece.size;
    } else {
      pieces.push_back(piece);
    }
  }
  return pieces;
}

Transfer plain_transfer(int count, bool transposes) {
  Transfer transfer{count, false, 16, 8, 16};
  const Fragment one = mma_fragment(Role::c, {8, 8, 0}, {arithmetic::Kind::bits, 16});
  for (int i = 0; i < count; ++i) {
    for (Piece piece : pieces_of(one, !transposes)) {
      piece.register_index = i;
      piece.row += 8 * i;
      transfer.pieces.push_back(piece);
    }
  }
  return transfer;
}

Transfer wmma_transfer(std::span<const std::string_view> words) {
  const auto role = static_cast<Role>(std::min(words[2][0], 'c') - 'a');
  const bool row_major = words[5] == "row";
  const arithmetic::Type type = arithmetic::decode_modifiers(words).type();
  const Fragment fragment = wmma_fragment(role, parse_shape(words[6]), type);
  const int stride = row_major ? fragment.columns : fragment.rows;
  Transfer transfer{wmma_register_count(role, fragment), type.width == 64, type.width, stride,
                    std::min(stride * type.width / 8, 16)};
  for (int first = 0; first < transfer.register_count; first += fragment.register_count) {
    for (Piece piece : pieces_of(fragment, row_major)) {
      piece.register_index += first;
      transfer.pieces.push_back(piece);
    }
  }
  return transfer;
}

std::string without_state_space(std::string_view name) {
  std::string rest;
  for (const std::string_view word : arithmetic::split_words(name, '.')) {
    if (word != "global" && word != "shared" && word != "shared::cta")
      rest.append(".").append(word);
  }
  return rest.empty() ? rest : rest.substr(1);
}

}  // namespace

Transfer find_transfer(std::string_view name) {
  const std::string rest = without_state_space(name);
  arithmetic::Matcher matcher(rest);
  if (const auto words = matcher.match(arithmetic::Pattern(plain_transfers))) {
    return plain_transfer((*words)[4][1] - '0', (*words)[5] == "trans");
  }
  for (const std::string_view pattern : wmma_transfers) {
    if (const auto words = matcher.match(arithmetic::Pattern(pattern)))
      return wmma_transfer(*words);
  }
  matcher.fail();
}

std::vector<std::string> all_transfer_names() {
  std::vector<std::string> names = arithmetic::Pattern(plain_transfers).names();
  for (const std::string_view pattern : wmma_transfers) {
    for (const std::string& name : arithmetic::Pattern(pattern).names()) names.push_back(name);
  }
  return names;
}

}  // namespace gridrun::ptx::matrix
