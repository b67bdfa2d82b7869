// Runs an instruction by its plain definition.
#include <bit>
#include <cstring>

#include "ptx/arithmetic/loop.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

using Column = std::array<Bits, lane_count>;

void read_column(const void* values, OperandType type, Column& column) {
  if (type.kind == Kind::predicate) {
    const LaneMask mask = *static_cast<const LaneMask*>(values);
    for (int i = 0; i < lane_count; ++i) column[i] = mask >> i & 1;
  } else if (type.width == 64) {
    std::memcpy(column.data(), values, sizeof column);
  } else {
    std::array<std::uint32_t, lane_count> words;
    std::memcpy(words.data(), values, sizeof words);
    const bool is_signed = type.kind == Kind::signed_integer;
    for (int i = 0; i < lane_count; ++i) column[i] = extended(words[i], type.width, is_signed);
  }
}

}  // namespace

void run_lane_by_lane(const Form& form, const Operands& operands) {
  static constexpr Column zeros{};
  std::array<Column, 5> columns;
  std::array<const Bits*, 5> in;
  for (std::size_t n = 0; n < in.size(); ++n) {
    if (n < form.source_count) read_column(operands.sources[n], form.sources[n], columns[n]);
    in[n] = n < form.source_count ? columns[n].data() : zeros.data();
  }
  const auto [kind, width] = form.results[0];
  const LaneMask old_carry = form.reads_carry ? *operands.carry : 0;
  LaneMask first = 0;
  LaneMask second = 0;
  LaneMask carry = 0;
  for (LaneMask left = operands.active; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    Lane lane{in[0][i], in[1][i], in[2][i], in[3][i], in[4][i], (old_carry >> i & 1) != 0};
    const Bits value = extended(form.definition(form, lane), width, kind == Kind::signed_integer);
    if (width == 64) {
      static_cast<std::uint64_t*>(operands.results[0])[i] = value;
    } else if (width > 1) {
      static_cast<std::uint32_t*>(operands.results[0])[i] = value;
    }
    first |= (value & 1) << i;
    second |= static_cast<LaneMask>(lane.second_result) << i;
    carry |= static_cast<LaneMask>(lane.carry) << i;
  }
  if (form.writes_carry) store_predicate(operands.carry, operands.active, carry);
  if (form.result_count == 2) store_predicate(operands.results[1], operands.active, second);
  if (width == 1) store_predicate(operands.results[0], operands.active, first);
}

}  // namespace gridrun::ptx::arithmetic
