#include "ops/builtin.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

class MatmulVerdict : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(MatmulVerdict);

TEST_P(MatmulVerdict, NoFalseAlarmForAnyK) {
  for (const Dtype dtype : matmul_op().dtypes) {
    for (const std::string source :
         {"uniform: [0, 1]", "uniform: [-1, 1]", "normal: [0, 1]", "constant: 0.1", "formula: i"}) {
      if (is_integer(dtype) && source != "formula: i") continue;
      for (const int k : {1, 2, 3, 17, 64, 1000, 8192, 65536}) {
        // Wide enough on a GPU for the tuned tiles.
        const std::string job = fmt::format(
            "{{op: matmul, dtype: {0}, shape: {{{1}, k: {2}}}, inputs: {{a: {{{3}}}, b: "
            "{{{3}}}}}}}",
            name_of(dtype), GetParam() ? "m: 136, n: 72" : "m: 3, n: 5", k, source);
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

template <class Bits>
std::map<std::string, Fault> subtle_faults(Dtype dtype) {
  const std::uint64_t lowest_used = dtype == Dtype::tf32 ? 1 << 13 : 1;
  return {{"drops one k term",
           misreading<Bits>([](Bits bits, std::size_t k) { return k == 4321 ? Bits{0} : bits; })},
          {"loses the lowest mantissa bit", misreading<Bits>([=](Bits bits, std::size_t) {
             return static_cast<Bits>(bits & ~lowest_used);
           })},
          {"swaps two rows", [](const LaunchMemory& memory, const std::function<void()>& kernel) {
             kernel();
             const std::vector<Bits> third = memory.read<Bits>(2, 3 * side, side);
             memory.write(2, 3 * side, memory.read<Bits>(2, 11 * side, side));
             memory.write(2, 11 * side, third);
           }}};
}

TEST_P(MatmulVerdict, SubtleFaultsAreCaughtInEveryDtype) {
  for (const Dtype dtype : matmul_op().dtypes) {
    const std::string job =
        fmt::format("{{op: matmul, dtype: {}, shape: {{m: 16, n: 16, k: 8192}}}}", name_of(dtype));
    for (const auto& [name, fault] :
         visit_dtype(dtype, [&]<class T>(T) { return subtle_faults<BitsOf<T>>(dtype); })) {
      EXPECT_THAT(verdict(job, fault), testing::StartsWith("mismatch")) << job << " " << name;
    }
  }
}

TEST_P(MatmulVerdict, TheBoundAloneCatchesAGrossError) {
  // Probes are launches 1 and 2.
  int launches = 0;
  const Fault two_percent = [&](const LaunchMemory& memory, const std::function<void()>& kernel) {
    kernel();
    if (++launches > 2) {
      memory.change<Bf16>(2, 5, 1, [](Bf16 value) { return to_bf16(to_float(value) * 1.02F); });
    }
  };
  EXPECT_THAT(verdict("{op: matmul, dtype: bf16, shape: {m: 16, n: 16, k: 8192}}", two_percent),
              testing::StartsWith("mismatch: 1 of 256 "));
}

TEST_P(MatmulVerdict, SaysWhatIsExactAndWhatWasSampled) {
  const Json chain = run("{op: matmul, shape: 100}");
  EXPECT_EQ(chain["exact"], true);
  EXPECT_EQ(chain["verify"]["mode"], GetParam() ? "full" : "sample");
  const Json bounded = run("{op: matmul, dtype: tf32, shape: 100, launch: {block: 64}}");
  EXPECT_EQ(bounded["exact"], false);
  const Json wanted = {{"mode", "full"}, {"checked", 10000}, {"mismatches", 0}, {"probes", 2}};
  for (const auto& [key, value] : wanted.items()) EXPECT_EQ(bounded["verify"][key], value);
}

}  // namespace
}  // namespace gridrun::test
