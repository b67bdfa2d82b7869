#include "numeric/tensor_core.hpp"

#include <gtest/gtest.h>

#include "numeric/tensor_samples.hpp"

namespace gridrun::test {
namespace {

bool changes_a_sum(const SampledProduct& sample, const tensor::Adder& adder) {
  tensor::Product near = sample.product;
  near.adder = adder;
  return std::memcmp(modelled(near).data(), modelled(sample.product).data(), 4 * near.m * near.n) !=
         0;
}

// Each differs from Hopper's in one parameter, by the least step.
std::vector<tensor::Adder> near_models(const tensor::Format& format) {
  const auto [group, aligned, result, lowest] = tensor::hopper_adder(format);
  std::vector<tensor::Adder> models{{group / 2, aligned, result, lowest},
                                    {group * 2, aligned, result, lowest},
                                    {group, aligned - 1, result, lowest},
                                    {group, aligned + 1, result, lowest},
                                    {group, aligned, result - 1, lowest}};
  // Products of the other formats never come near the lowest exponent.
  if (format.exponent_bits == 8) {
    models.push_back({group, aligned, result, lowest - 1});
    models.push_back({group, aligned, result, lowest + 1});
  }
  return models;
}

TEST(TensorCore, GivesTheSumsRecordedOnAnH200AndNoNearModelDoes) {
  for (const auto& [dtype, format, digest] : recorded_formats) {
    SCOPED_TRACE(name_of(dtype));
    const std::vector<SampledProduct> samples = instruction_samples(format);
    EXPECT_EQ(digest_of_sums(samples, [](const auto& sample) { return modelled(sample.product); }),
              digest);
    for (const tensor::Adder& near : near_models(format)) {
      EXPECT_TRUE(
          std::ranges::any_of(samples, [&](const auto& one) { return changes_a_sum(one, near); }))
          << near.group << " / " << near.aligned_bits << " / " << near.result_bits << " / "
          << near.lowest_exponent;
    }
  }
}

TEST(TensorCore, FindsAChipByItsArchitecture) {
  EXPECT_EQ(tensor::find_chip(90), &tensor::hopper);
  EXPECT_EQ(tensor::find_chip(86)->name, "Ampere");
  EXPECT_FALSE(tensor::find_chip(89)->proved);
  EXPECT_EQ(tensor::find_chip(75), nullptr);
  EXPECT_EQ(tensor::find_chip(0), nullptr);
}

}  // namespace
}  // namespace gridrun::test
