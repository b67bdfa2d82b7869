// Holds every instruction to the bits that an H100 gave.
#include <gmock/gmock.h>

#include "ptx/arithmetic/vectorised.hpp"
#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

using ::testing::IsEmpty;

// The sanitizers' build is not optimised, and would take minutes over everything.
constexpr std::size_t sampling = GRIDRUN_SANITIZED ? 17 : 1;

TEST(PtxRecordedBits, EveryFormHasTheH100sDigest) {
  auto recorded = read_digests(GRIDRUN_H100_DIGESTS);
  InputMaker maker;
  std::vector<std::string> wrong;
  for (const Proof& proof : all_proofs()) {
    const auto digest = recorded.extract(proof.id);
    ASSERT_FALSE(digest.empty()) << proof.id << " has not run on the GPU";
    if (proof.slow || (proof.run_warp && recorded.size() % sampling != 0)) continue;
    const auto outputs = run_on_cpu(proof, maker.inputs(proof, proof.warps));
    if (digest_of(outputs) != digest.mapped()) wrong.push_back(proof.id);
  }
  EXPECT_THAT(wrong, IsEmpty());
  EXPECT_THAT(recorded, IsEmpty()) << "these forms are no longer supported";
}

TEST(PtxRecordedBits, TheInterpreterGivesTheSameBitsFromTheKernelsText) {
  InputMaker maker;
  std::size_t count = 0;
  for (const Proof& proof : all_proofs()) {
    if (proof.slow || !proof.run_warp || ++count % sampling != 0) continue;
    const std::vector<Bits>& inputs = maker.inputs(proof, 1);
    EXPECT_TRUE(run_interpreted(proof, inputs) == run_on_cpu(proof, inputs)) << proof.id;
  }
}

// The registers after a run, with the results first. The result is the first source, if `in_place`.
std::vector<Register> run_once(arithmetic::WarpFunction function, const arithmetic::Form& form,
                               std::vector<Register> registers, arithmetic::LaneMask active,
                               bool in_place) {
  arithmetic::Operands operands{
      {registers[in_place ? 2 : 0].data(), registers[1].data()}, {}, active};
  for (std::uint8_t i = 0; i < form.source_count; ++i)
    operands.sources.at(i) = registers[2 + i].data();
  function(form, operands);
  return registers;
}

std::vector<Register> pick_registers(Random& random, const arithmetic::Form& form) {
  const auto types = operand_types(form);
  std::vector<Register> registers{Register(form.results[0].width), Register(1)};
  for (std::uint8_t i = 0; i < form.source_count; ++i)
    registers.emplace_back(form.sources.at(i).width);
  for (int lane = 0; lane < lane_count; ++lane) {
    std::array<Bits, 7> values{random(), random()};
    pick_operands(random, types, std::span(values).subspan(2));
    for (std::size_t i = 0; i < registers.size(); ++i) registers[i].set(lane, values.at(i));
  }
  return registers;
}

// A loop hands a warp with an awkward value to the definition, so few lanes are active at times.
TEST(PtxRecordedBits, LoopsAgreeWithDefinitionsUnderMasksAndInPlace) {
  for (const std::string& name : arithmetic::all_names()) {
    const auto [function, form] = arithmetic::find_operation(name);
    if (function == arithmetic::run_lane_by_lane) continue;
    for (int round = 0; round < (sampling == 1 ? 96 : 6); ++round) {
      Random random(round);
      const auto before = pick_registers(random, form);
      arithmetic::LaneMask active = ~0U;
      for (int i = 0; i < round % 4; ++i) active &= random();
      const bool in_place = round % 3 == 0 && form.results[0].width == form.sources[0].width;
      ASSERT_TRUE(run_once(function, form, before, active, in_place) ==
                  run_once(arithmetic::run_lane_by_lane, form, before, active, in_place))
          << name << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace gridrun::ptx::proof
