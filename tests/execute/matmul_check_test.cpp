#include "kernels/matmul_rules.hpp"
#include "ops/builtin.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

class MatmulVerdict : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(MatmulVerdict);

TEST_P(MatmulVerdict, NoFalseAlarmForAnyK) {
  for (const Dtype dtype : matmul_op().dtypes) {
    for (const std::string source :
         {"uniform: [0, 1]", "uniform: [-1, 1]", "normal: [0, 1]", "constant: 0.1",
          size_of(dtype) == 1 ? "formula: i % 255 - 127" : "formula: i"}) {
      // Integers only count, and fp8 cannot count that far.
      if (is_integer(dtype) != source.starts_with("formula") &&
          (is_integer(dtype) || size_of(dtype) == 1))
        continue;
      for (const int k : {1, 2, 3, 17, 64, 1000, 8192, 65536}) {
        // Wide enough for the tuned tiles, and on the CPU for the model of tensor cores.
        const std::string job = fmt::format(
            "{{op: matmul, dtype: {0}, shape: {{{1}, k: {2}}}, inputs: {{a: {{{3}}}, b: "
            "{{{3}}}}}}}",
            name_of(dtype),
            GetParam() ? "m: 136, n: 72" : fmt::format("m: 2, n: {}", 1 + (16 / size_of(dtype))), k,
            source);
        EXPECT_EQ(verdict(job), "passed") << job;
      }
    }
  }
}

TEST_P(MatmulVerdict, NoFalseAlarmNearUnderflowAndOverflow) {
  for (const char* const inputs :
       {"dtype: f16, inputs: {a: {uniform: [0, 1e-5]}}",
        "dtype: f16, inputs: {a: {uniform: [0, 2600]}}",
        "dtype: bf16, inputs: {a: {uniform: [0, 1e-38]}}",
        "dtype: tf32, inputs: {a: {uniform: [0, 1e-39]}, b: {uniform: [0, 1e20]}}"}) {
    EXPECT_EQ(verdict(fmt::format("{{op: matmul, shape: 100, {}}}", inputs)), "passed") << inputs;
  }
}

constexpr std::size_t side = 16;
constexpr std::size_t depth = 8192;

// A kernel that sees a changed `a`, and leaves the real one as it was.
template <class Bits, class Change>
Fault misreading(const Change& change) {
  return [change](const LaunchMemory& memory, const std::function<void()>& kernel) {
    const std::vector<Bits> original = memory.read<Bits>(0, 0, side * depth);
    std::vector<Bits> seen = original;
    for (std::size_t i = 0; i < seen.size(); ++i) seen[i] = change(seen[i], i % depth);
    memory.write(0, 0, seen);
    kernel();
    memory.write(0, 0, original);
  };
}

// The lowest bit of an operand that the product reads.
std::uint64_t lowest_used_bit(Dtype dtype) {
  if (dtype == Dtype::tf32) return 1 << 13;
  return dtype == Dtype::f16x3 ? 1 << 3 : 1;
}

template <class Bits>
std::map<std::string, Fault> misreadings(Dtype dtype) {
  return {{"drops one k term",
           misreading<Bits>([](Bits bits, std::size_t k) { return k == 4321 ? Bits{0} : bits; })},
          {"loses the lowest mantissa bit", misreading<Bits>([=](Bits bits, std::size_t) {
             return static_cast<Bits>(bits & ~lowest_used_bit(dtype));
           })}};
}

template <class Bits>
Fault flipping(std::size_t index, std::size_t count, Bits bits) {
  return [=](const LaunchMemory& memory, const std::function<void()>& kernel) {
    kernel();
    memory.change<Bits>(2, static_cast<std::int64_t>(index), count,
                        [=](Bits it) { return static_cast<Bits>(it ^ bits); });
  };
}

template <class Bits>
std::map<std::string, Fault> wrong_stores() {
  return {{"flips the lowest bit of one element", flipping<Bits>(77, 1, 1)},
          {"swaps two rows", [](const LaunchMemory& memory, const std::function<void()>& kernel) {
             kernel();
             const std::vector<Bits> third = memory.read<Bits>(2, 3 * side, side);
             memory.write(2, 3 * side, memory.read<Bits>(2, 11 * side, side));
             memory.write(2, 11 * side, third);
           }}};
}

TEST_P(MatmulVerdict, SubtleFaultsAreCaughtInEveryDtype) {
  for (const Dtype dtype : matmul_op().dtypes) {
    const std::string job = fmt::format(
        "{{op: matmul, dtype: {}, shape: {{m: 16, n: 16, k: 8192}}, inputs: {{a: &a {{{}}}, b: "
        "*a}}}}",
        name_of(dtype), is_integer(dtype) ? "uniform: [-99, 99]" : "normal: [0, 1]");
    std::map<std::string, Fault> faults =
        visit_dtype(dtype, [&]<class T>(T) { return misreadings<BitsOf<T>>(dtype); });
    faults.merge(
        visit_dtype(product_dtype(dtype), []<class T>(T) { return wrong_stores<BitsOf<T>>(); }));
    // The bound lets the last bit go.
    if (run(job)["verify"]["rule"] == "bound") faults.erase("flips the lowest bit of one element");
    for (const auto& [name, fault] : faults) {
      EXPECT_THAT(verdict(job, fault), testing::StartsWith("mismatch")) << job << " " << name;
    }
  }
}

TEST_P(MatmulVerdict, NoFalseAlarmOnNansAndInfinitiesInAnyForm) {
  for (const char* const dtype : {"f16", "bf16", "tf32", "f8e4m3", "f8e5m2", "f16x3"}) {
    for (const char* const form :
         {"seed: 1", "outputs: {c: {dtype: f32}}", "params: {split_k: 2}",
          "params: {split_k: 2}, outputs: {c: {dtype: f32}}, launch: {block: 64}"}) {
      // Infinities of both signs lie in some rows of a, and meet b's zeros.
      const std::string job = fmt::format(
          "{{op: matmul, dtype: {}, shape: {{m: 20, n: 16, k: 300}}, {}, inputs: {{a: {{formula: "
          "'(i % 3 - 0.5) / (i % 701)'}}, b: {{formula: 'i % 5 - 2'}}}}}}",
          dtype, form);
      EXPECT_EQ(verdict(job), "passed") << job;
    }
  }
}

TEST_P(MatmulVerdict, SplitKIsVerifiedInItsOwnOrderAndRecorded) {
  for (const Dtype dtype : matmul_op().dtypes) {
    const auto job = [&](std::string_view split_k) {
      return fmt::format(
          "{{op: matmul, dtype: {}, shape: {{m: 5, n: 16, k: 2100}}, params: {{split_k: {}}}}}",
          name_of(dtype), split_k);
    };
    const Json whole = run(job("1"));
    const Json split = run(job("1000"));
    EXPECT_EQ(split["status"], "passed") << job("1000");
    EXPECT_EQ(split["split_k"], 17);
    EXPECT_EQ(split["exact"], whole["exact"]);
    EXPECT_EQ(run(job("auto"))["split_k"], size_of(dtype) < 4 ? 4 : 8);
    if (is_integer(dtype)) {
      EXPECT_EQ(split["outputs"], whole["outputs"]);
    }
  }
}

TEST_P(MatmulVerdict, AWrongTensorResultSaysWhichBitsAndWhichTile) {
  const std::string job =
      "{op: matmul, dtype: f8e4m3, shape: {m: 40, n: 48, k: 64}, outputs: {c: {dtype: f32}}}";
  if (!run(job)["verify"]["outputs"]["c"].contains("model"))
    GTEST_SKIP() << "no tensor cores for fp8";
  const std::string one = verdict(job, flipping<std::uint32_t>((35 * 48) + 9, 2, 8));
  EXPECT_THAT(one, testing::HasSubstr("only bit 3, in the fraction, differs from what Hopper's "
                                      "tensor cores give: [35][9] has 0x"));
  EXPECT_THAT(one,
              testing::HasSubstr(
                  GetParam() ? "all lie in one block's tile of 32 x 128, which starts at [32][0]"
                             : "all lie in one mma fragment of 16 x 8, which starts at [32][8]"));
  const std::string many = verdict(job, flipping<std::uint32_t>((32 * 48) - 1, 2, 0x00800001));
  EXPECT_THAT(many, testing::HasSubstr("bits 0x800001, up to bit 23 in the exponent, differ"));
  EXPECT_THAT(many, testing::HasSubstr(GetParam() ? "starting at [0][0], [32][0]"
                                                  : "starting at [16][40], [32][0]"));
}

TEST_P(MatmulVerdict, SaysWhatIsExactAndWhatWasSampled) {
  const Json chain = run("{op: matmul, shape: 100}");
  EXPECT_EQ(chain["exact"], true);
  EXPECT_EQ(chain["verify"]["mode"], GetParam() ? "full" : "sample");
  const Json plain = run("{op: matmul, dtype: tf32, shape: 100, launch: {block: 64}}");
  EXPECT_EQ(plain["exact"], false);
  EXPECT_EQ(plain["verify"]["checked"], 10000);
  EXPECT_EQ(plain["verify"]["rule"], "bits");
  EXPECT_FALSE(plain["verify"].contains("probes"));
  EXPECT_EQ(run("{op: matmul, dtype: tf32, shape: 100, verify: {rtol: 0.01}}")["verify"]["probes"],
            2);
}

}  // namespace
}  // namespace gridrun::test
