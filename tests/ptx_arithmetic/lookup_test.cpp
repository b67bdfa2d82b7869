// How instructions are found by name, and what the caller may count on.
#include <gmock/gmock.h>

#include <algorithm>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/vectorised.hpp"
#include "ptx/matrix/matrix.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

auto refuses(const std::string& message) {
  return ThrowsMessage<UnsupportedForm>(HasSubstr(message));
}

TEST(PtxLookup, NamesTheModifierAtFault) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"add.sat.f64", "add.sat.f64: .sat is not supported here"},
      {"add.rn.rz.f32", ".rz is not supported here"},
      {"add.f32.f32", ".f32 is not supported here"},
      {"add.rn.f32x2", ".f32x2 is not supported here"},
      {"fma.f32", "it needs one of .rn .rz .rm .rp"},
      {"cvt.rs.f16x2.f32", ".rs is not supported here"},
      {"min.xorsign.f32", "it needs .abs"},
      {"fma.rz.bf16", ".rz is not supported here"},
      {"add..f32", ". is not supported here"},
      {"frobnicate.f32", "unknown opcode"},
      {"", "unknown opcode"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { find_operation(fault.first); }, refuses(fault.second)) << fault.first;
  }
  EXPECT_THAT([] { find_atomic("add.f16", false); }, refuses("it needs .noftz"));
  EXPECT_THAT([] { matrix::find_operation("mma.sync.aligned.m16n8k16.col.col.f32.f16.f16.f32"); },
              refuses(".col is not supported here"));
  EXPECT_THAT([] { matrix::find_transfer("ldmatrix.sync.aligned.m8n8.x8.shared.b16"); },
              refuses(".x8 is not supported here"));
}

TEST(PtxLookup, RefusesSelectorsThatDoNotFit) {
  const auto with = [](std::string_view name, const std::vector<std::string_view>& selectors) {
    return [=] { find_operation(name, selectors); };
  };
  EXPECT_THAT(with("add.s32", {"", "b0"}), refuses("take no selectors"));
  EXPECT_THAT(with("vadd.s32.s32.s32", {"", "b4"}),
              refuses("operand 2 cannot take the selector b4"));
  EXPECT_THAT(with("vadd.s32.s32.s32", {"h1"}), refuses("operand 1"));
  EXPECT_THAT(with("vadd4.s32.s32.s32", {"", "", "h10"}), refuses("operand 3"));
}

TEST(PtxLookup, ModifiersMayStandInAnyOrder) {
  const Operation usual = find_operation("fma.rm.ftz.f32");
  const Operation mixed = find_operation("fma.f32.ftz.rm");
  EXPECT_EQ(mixed.function, usual.function);
  EXPECT_EQ(mixed.form.flags, usual.form.flags);
  EXPECT_EQ(mixed.form.rounding, Rounding::down);
}

TEST(PtxLookup, EveryLoopIsFiledUnderAKnownName) {
  LoopTable loops;
  add_integer_loops(loops);
  add_float_loops(loops);
  add_approximation_loops(loops);
  EXPECT_THAT(loops, Contains(::testing::Key("mad.lo.s32")));
  const auto names = all_names();
  for (const auto& [name, loop] : loops)
    EXPECT_TRUE(std::ranges::binary_search(names, name)) << name;
}

TEST(PtxLookup, NarrowResultsAreExtendedAndIdleLanesKept) {
  std::array<std::uint32_t, lane_count> values{0x1280, 0x1280, 0x127f};
  find_operation("cvt.s8.s32").run({{values.data()}, {values.data()}, 0b101});
  EXPECT_THAT(std::vector(values.begin(), values.begin() + 3),
              ElementsAre(0xffffff80, 0x1280, 0x7f));
}

TEST(PtxLookup, IdleLanesKeepTheirCarry) {
  std::array<std::uint32_t, lane_count> values{~0U, 0, 0};
  LaneMask carry = 0b110;
  find_operation("addc.cc.u32")
      .run({{values.data()}, {values.data(), values.data()}, 0b011, &carry});
  EXPECT_EQ(carry, 0b101);
  EXPECT_THAT(std::vector(values.begin(), values.begin() + 3), ElementsAre(0xfffffffe, 1, 0));
}

}  // namespace
}  // namespace gridrun::ptx::arithmetic
