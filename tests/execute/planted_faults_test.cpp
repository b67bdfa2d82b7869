#include "array/digest.hpp"
#include "ops/builtin.hpp"
#include "support/faults.hpp"
#include "verify/poison.hpp"

namespace gridrun::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class PlantedFault : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(PlantedFault);

// Several chunks, and the last is partial.
constexpr std::int64_t length = 700'001;

std::string add_job(const std::string& more = "") {
  return "{op: add, shape: 700001, " + more + "}";
}

template <class T>
Fault skipping(std::int64_t first, std::size_t count) {
  return [=](const LaunchMemory& memory, const std::function<void()>& kernel) {
    const std::vector<T> before = memory.read<T>(output_c, first, count);
    kernel();
    memory.write(output_c, first, before);
  };
}

TEST_P(PlantedFault, AHarmlessStandInPasses) {
  EXPECT_EQ(verdict(add_job(), after_kernel([](const LaunchMemory&) {})), "passed");
}

TEST_P(PlantedFault, OneFlippedBitAnywhere) {
  for (const std::int64_t index : {std::int64_t{0}, std::int64_t{262'144}, length - 1}) {
    EXPECT_THAT(verdict(add_job(), flipped_bit(output_c, index)),
                AllOf(StartsWith("mismatch: 1 of 700001 elements in 'c' [700001] wrong."),
                      HasSubstr(fmt::format("\n[{}] got ", index)), HasSubstr(", wanted "),
                      HasSubstr("the result repeats")));
  }
}

TEST_P(PlantedFault, OneNanUnderAnyTolerance) {
  const Fault nan = after_kernel(
      [](const LaunchMemory& memory) { memory.write<float>(output_c, 17, {std::nanf("")}); });
  for (const char* const verify : {"verify: full", "verify: sample", "verify: {atol: 1e30}"}) {
    EXPECT_THAT(verdict(add_job(verify), nan),
                AllOf(StartsWith("mismatch: 1 of "), HasSubstr("[17] got nan")));
  }
}

TEST_P(PlantedFault, ANanWithAPayloadIsNotTheCanonicalOne) {
  const std::string job = add_job("inputs: {a: {constant: inf}, b: {constant: -inf}}");
  EXPECT_EQ(verdict(job), "passed");
  EXPECT_THAT(verdict(job, flipped_bit(output_c, 3)),
              HasSubstr("[3] got nan (0x7fc00001), wanted nan (0x7fc00000)"));
}

TEST_P(PlantedFault, AShiftedIndex) {
  const Fault shift = after_kernel([](const LaunchMemory& memory) {
    memory.write(output_c, 1, memory.read<float>(output_c, 0, 999));
  });
  EXPECT_THAT(verdict("{op: add, shape: 1000}", shift), StartsWith("mismatch: 999 of 1000 "));
}

TEST_P(PlantedFault, AnUnwrittenTailInEveryMode) {
  EXPECT_THAT(
      verdict(add_job(), skipping<float>(length - 33, 33)),
      AllOf(StartsWith("unwritten: 33 of 700001 "), HasSubstr("the tail, from index 699968 on")));
  for (const char* const verify : {"verify: sample", "verify: off"}) {
    EXPECT_THAT(verdict(add_job(verify), skipping<float>(1234, 1)), StartsWith("unwritten: 1 of "));
  }
}

TEST_P(PlantedFault, ThePoisonNeverPassesForARightAnswer) {
  for (const Poison poison : {Poison::first, Poison::second}) {
    const std::string job =
        add_job(fmt::format("dtype: u8, inputs: {{a: {{constant: {}}}, b: {{constant: 0}}}}",
                            poison_bits(Dtype::u8, poison)));
    EXPECT_EQ(verdict(job), "passed");
    const Json result = run(job, skipping<std::uint8_t>(5, 7));
    EXPECT_EQ(result["reason"], "unwritten");
    EXPECT_EQ(result["verify"]["mismatches"], 7);
  }
  EXPECT_THAT(
      verdict(add_job("inputs: {a: {constant: nan}}, verify: {atol: 1}"), skipping<float>(5, 2)),
      StartsWith("unwritten: 2 of "));
}

TEST_P(PlantedFault, AWrongByteThatLooksLikePoisonIsAMismatch) {
  const Fault wrong = after_kernel([](const LaunchMemory& memory) {
    memory.write<std::byte>(output_c, 9, {poison_byte(Dtype::u8, Poison::first)});
  });
  EXPECT_THAT(verdict("{op: add, dtype: u8, shape: 20, inputs: {a: {constant: 1}}}", wrong),
              StartsWith("mismatch: 1 of 20 "));
}

TEST_P(PlantedFault, AWriteOnEitherSideOfAnyBuffer) {
  constexpr std::int64_t guard = 16384;
  for (std::size_t buffer = 0; buffer < 3; ++buffer) {
    for (const std::int64_t offset : {-guard, std::int64_t{-1}, length, length + guard - 1}) {
      const Fault stray = after_kernel(
          [=](const LaunchMemory& memory) { memory.write<float>(buffer, offset, {0}); });
      EXPECT_THAT(
          verdict(add_job(), stray),
          StartsWith(fmt::format(
              "out_of_bounds: 1 element written {} '{}' [700001].\nat flat index {}",
              offset < 0 ? "before the start of" : "past the end of", "abc"[buffer], offset)));
    }
  }
}

TEST_P(PlantedFault, Adding123ToAGuardInEveryDtype) {
  for (const Dtype dtype : builtin_ops().front().dtypes) {
    const Fault bump = after_kernel([dtype](const LaunchMemory& memory) {
      visit_dtype(dtype, [&]<class T>(T) {
        memory.change<T>(output_c, 4000, 812,
                         [](T value) { return from_wide<T>(to_wide(value) + 123); });
      });
    });
    EXPECT_THAT(
        verdict(fmt::format("{{op: add, dtype: {}, shape: [40, 100]}}", name_of(dtype)), bump),
        StartsWith("out_of_bounds: 812 elements written past the end of 'c' [40, 100]."));
  }
}

TEST_P(PlantedFault, CopyingOneGuardOverAnother) {
  const Fault copy = after_kernel([](const LaunchMemory& memory) {
    memory.write(output_c, length, memory.read<float>(input_a, length, 4));
  });
  EXPECT_THAT(verdict(add_job(), copy), StartsWith("out_of_bounds: 4 elements"));
}

TEST_P(PlantedFault, AChangedGuardOutranksAllElse) {
  const Fault everything = after_kernel([](const LaunchMemory& memory) {
    memory.write<float>(input_a, 0, {-1});
    memory.write<float>(output_c, length - 1, {-1, -1});
  });
  EXPECT_THAT(verdict(add_job(), everything), StartsWith("out_of_bounds"));
}

TEST_P(PlantedFault, AChangedInputWhetherHeldOrStreamed) {
  for (const char* const job :
       {"{op: add, shape: 1000}", "{op: add, shape: 3e6}", "{op: add, shape: 1000, verify: off}"}) {
    EXPECT_THAT(
        verdict(job, flipped_bit(1, 999)),
        AllOf(StartsWith("input_modified: 1 element of the input 'b'"), HasSubstr("[999] got ")));
  }
}

TEST_P(PlantedFault, AResultThatMovesIsUnstable) {
  int launches = 0;
  const Fault race = after_kernel(
      [&](const LaunchMemory& memory) { memory.write<float>(output_c, ++launches, {-1}); });
  EXPECT_THAT(verdict(add_job(), race),
              AllOf(StartsWith("unstable: 1 of "), HasSubstr("a race, or the hardware")));
}

TEST_P(PlantedFault, AToleranceAdmitsWhatItSaysAndNoMore) {
  const Fault offset =
      after_kernel([](const LaunchMemory& memory) { memory.write<float>(output_c, 0, {8.5}); });
  const auto job = [](const char* tolerance) {
    return fmt::format(
        "{{op: add, shape: 4, inputs: {{a: {{constant: 4}}, b: {{constant: 4}}}}, verify: {{{}}}}}",
        tolerance);
  };
  for (const char* const wide : {"atol: 0.5", "rtol: 1/16", "atol: 0.25, rtol: 1/32"}) {
    EXPECT_EQ(verdict(job(wide), offset), "passed");
  }
  for (const char* const narrow : {"atol: 0.25", "rtol: 1/32"}) {
    EXPECT_THAT(verdict(job(narrow), offset),
                AllOf(StartsWith("mismatch"), HasSubstr("within 2 times the tolerance")));
  }
}

TEST_P(PlantedFault, PatternsAreNamed) {
  const std::string job = "{op: matmul, shape: {m: 5, n: 7, k: 3}, launch: {block: 32}}";
  const auto zeroing = [](std::int64_t first, std::int64_t stride, std::int64_t count) {
    return after_kernel([=](const LaunchMemory& memory) {
      for (std::int64_t i = 0; i < count; ++i) {
        memory.write<float>(output_c, first + (i * stride), {0});
      }
    });
  };
  EXPECT_THAT(verdict(job, zeroing(14, 1, 7)), HasSubstr("all are in row 2"));
  EXPECT_THAT(verdict(job, zeroing(3, 7, 5)), HasSubstr("all are in column 3"));
  const Fault transposed = after_kernel([](const LaunchMemory& memory) {
    const std::vector<float> right = memory.read<float>(output_c, 0, 35);
    for (std::int64_t i = 0; i < 35; ++i) {
      memory.write<float>(output_c, (i % 7 * 5) + (i / 7), {right[i]});
    }
  });
  EXPECT_THAT(verdict(job, transposed), HasSubstr("looks transposed"));
}

TEST_P(PlantedFault, KeepFailedWritesWhatTheFirstLaunchLeft) {
  const std::string job = "{op: add, shape: 1000, keep: failed, outputs: {c: c.bin}}";
  EXPECT_TRUE(run(job)["outputs"]["c"]["file"].is_null());
  const Json output = run(job, skipping<float>(990, 10))["outputs"]["c"];
  EXPECT_EQ(output["digest"], digest_of_file(scratch.folder() / output["file"].get<std::string>()));
  EXPECT_EQ(output["wrong"]["count"], 10);
}

TEST_P(PlantedFault, AFailureKeepsTheWantedValuesBesideTheOutput) {
  const std::string job =
      "{op: matmul, shape: 9, launch: {block: 32}, keep: failed, outputs: {c: c.bin}}";
  const Json right = run(job)["outputs"]["c"];
  Json wrong = run(job, flipped_bit(output_c, 3))["outputs"]["c"];
  EXPECT_EQ(right["digest"],
            digest_of_file(scratch.folder() / wrong["wanted_file"].get<std::string>()));
}

TEST_P(PlantedFault, AFailureOutlivesAFolderThatCannotBeWritten) {
  std::filesystem::create_directories(scratch.folder() / "case/c.npy/in-the-way");
  for (const char* const keep : {"all", "failed"}) {
    const Json result =
        run(fmt::format("{{op: add, shape: 1000, keep: {}}}", keep), flipped_bit(output_c, 3));
    EXPECT_EQ(result["reason"], "mismatch");
    EXPECT_THAT(result["warnings"].at(0).get<std::string>(), HasSubstr("c.npy"));
  }
  EXPECT_THROW(run("{op: add, shape: 1000, keep: all}"), MachineFailure);
}

TEST_P(PlantedFault, AStrayReadTimesZeroShows) {
  const Fault read_past = after_kernel([](const LaunchMemory& memory) {
    const float stray = memory.read<float>(input_a, length, 1)[0];
    memory.change<float>(output_c, 0, 1, [=](float sum) { return sum + (0 * stray); });
  });
  EXPECT_THAT(verdict(add_job(), read_past), HasSubstr("[0] got nan"));
}

TEST_P(PlantedFault, TheMarginIsTheErrorOverWhatWasAllowed) {
  const auto verify = [&](const char* tolerance) {
    const Fault offset =
        after_kernel([](const LaunchMemory& memory) { memory.write<float>(output_c, 0, {8.5}); });
    return run(fmt::format("{{op: add, shape: 4, inputs: {{a: {{constant: 4}}, b: {{constant: "
                           "4}}}}, verify: {{{}}}}}",
                           tolerance),
               offset)["verify"];
  };
  EXPECT_EQ(verify("atol: 2")["margin"], 0.25);
  EXPECT_EQ(verify("atol: 0.125")["margin"], 4);
  EXPECT_EQ(verify("ulp: 2**20")["margin"], 0.5);
  EXPECT_EQ(verify("atol: 2")["outputs"]["c"]["max_error"], 0.5);
  EXPECT_EQ(verify("atol: 2")["outputs"]["c"]["blind"], 0);
  EXPECT_EQ(verify("atol: 8")["outputs"]["c"]["blind"], 1);
}

TEST_P(PlantedFault, AHintNeedsEvidence) {
  const auto setting = [](float value) {
    return after_kernel(
        [=](const LaunchMemory& memory) { memory.write(output_c, 0, std::vector(64, value)); });
  };
  const std::string job =
      "{op: add, shape: 64, inputs: {a: {constant: 1}, b: {constant: 1}}, verify: {atol: 0.5}}";
  const auto no_rounding = testing::Not(HasSubstr("rounding"));
  EXPECT_THAT(verdict(job, setting(3)), HasSubstr("is this rounding?"));
  EXPECT_THAT(verdict(job, setting(41.5)), no_rounding);
  EXPECT_THAT(verdict(job, setting(0)), AllOf(HasSubstr("the output is all zero"), no_rounding));
  EXPECT_THAT(verdict(job, setting(std::nanf(""))),
              AllOf(HasSubstr("all are NaN"), testing::Not(HasSubstr("under inputs"))));
}

TEST_P(PlantedFault, APeriodAndTheWorstElementAreNamed) {
  const Fault last_lane = after_kernel([](const LaunchMemory& memory) {
    for (std::int64_t i = 31; i < 4096; i += 32) {
      memory.write<float>(output_c, i, {i == 2079 ? 1e6F : -1});
    }
  });
  EXPECT_THAT(verdict("{op: add, shape: [32, 128]}", last_lane),
              AllOf(HasSubstr("all are at columns 31 mod 32"), HasSubstr("the worst: [16][31]")));
}

}  // namespace
}  // namespace gridrun::test
