// Which rule holds a matmul on which chip, with the chips only described.

#include "case/case.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

// A job's reference on a GPU of some architecture.
class MatmulOnChip {
 public:
  MatmulOnChip(const std::string& keys, int architecture, int rules = newest_rules)
      : spec_(case_of("{op: matmul, " + keys + "}")), inputs_{spec_.buffers} {
    for (const Buffer& buffer : spec_.buffers) {
      inputs_.held.push_back(buffer.source ? materialise(*buffer.source, buffer.dtype, buffer.shape)
                                           : nullptr);
    }
    const DeviceInfo gpu{{"gpu"}, architecture};
    const CheckTerms terms{rules, false, [&]() -> const DeviceInfo& { return gpu; }};
    expected = spec_.checks[0].reference->compute({terms, inputs_, {}})[2];
    probes = spec_.checks[0].reference->exact_tests(0, terms).size();
  }

  // "bound, 2 probes, Ampere"
  [[nodiscard]] std::string summary() const {
    return fmt::format("{}, {} probes, {}", name_of(expected.rule), probes,
                       expected.model.empty() ? "no model" : expected.model);
  }

  [[nodiscard]] std::vector<float> wanted() const {
    std::vector<float> values(spec_.buffers[2].count());
    expected.fill(0, {}, std::as_writable_bytes(std::span(values)));
    return values;
  }

  Expected expected;
  std::size_t probes = 0;

 private:
  Case spec_;
  Inputs inputs_;
};

TEST(MatmulRules, OnlyAProvedModelDecides) {
  const auto on = [](const char* dtype, int architecture, const char* shape = "32") {
    return MatmulOnChip(fmt::format("dtype: {}, shape: {}", dtype, shape), architecture).summary();
  };
  for (const char* const dtype : {"f16", "bf16", "tf32"}) {
    EXPECT_EQ(on(dtype, 90), "bits, 0 probes, Hopper");
    EXPECT_EQ(on(dtype, 80), "bound, 2 probes, Ampere");
    EXPECT_EQ(on(dtype, 100), "bound, 2 probes, Blackwell");
    EXPECT_EQ(on(dtype, 120), "bound, 2 probes, no model");
    EXPECT_EQ(on(dtype, 75), "bits, 0 probes, no model");
    EXPECT_EQ(on(dtype, 90, "{m: 32, n: 3, k: 32}"), "bits, 0 probes, no model");
  }
  for (const char* const dtype : {"f8e4m3", "f8e5m2", "f16x3"}) {
    EXPECT_EQ(on(dtype, 90), "bits, 0 probes, Hopper");
    EXPECT_EQ(on(dtype, 89), "bits, 0 probes, no model");
  }
}

TEST(MatmulRules, ARunOfTheFirstRulesKeepsTheBound) {
  EXPECT_EQ(MatmulOnChip("dtype: bf16, shape: 32", 90, 1).summary(), "bound, 2 probes, no model");
}

TEST(MatmulRules, TheBoundTakesAnotherChipsSumsButNoGrossError) {
  const std::string job = "dtype: bf16, shape: {m: 8, n: 8, k: 8192}, outputs: {c: {dtype: f32}}";
  const MatmulOnChip ampere(job, 80);
  const std::vector<float> own = ampere.wanted();
  for (const int other : {90, 75}) {
    const std::vector<float> got = MatmulOnChip(job, other).wanted();
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double ratio = ampere.expected.error_ratio(i, Number(got[i]), Number(own[i]));
      EXPECT_LE(ratio, 1);
      EXPECT_EQ(ratio == 0, got[i] == own[i]) << "only the model's own value fits it";
      EXPECT_GT(ampere.expected.error_ratio(i, Number(got[i] * 1.02), Number(own[i])), 1);
    }
  }
}

}  // namespace
}  // namespace gridrun::test
