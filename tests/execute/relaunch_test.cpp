#include "support/faults.hpp"
#include "verify/poison.hpp"

namespace gridrun::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Relaunch : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(Relaunch);

// Launch 0 is the verified one.
Fault once(int launch, const Fault& fault) {
  return in_launches([=](int number) { return number == launch; }, fault);
}

Fault works_once() {
  return in_launches([](int number) { return number > 0; },
                     [](const LaunchMemory&, const std::function<void()>&) {});
}

TEST_P(Relaunch, SoakCatchesOneBitInOneOfThousandsOfLaunches) {
  const Json result =
      run("{op: add, shape: 1001, soak: 10m}", once(3456, flipped_bit(output_c, 1000)));
  EXPECT_EQ(result["reason"], "unstable");
  EXPECT_EQ(result["soak"]["difference"]["launch"], 3456);
  EXPECT_EQ(result["soak"]["difference"]["index"], 1000);
  EXPECT_THAT(result["message"].get<std::string>(), HasSubstr("the bits that differ are 0x1"));
}

TEST_P(Relaunch, SoakCatchesALaunchThatDoesNothing) {
  const Fault nothing = [](const LaunchMemory&, const std::function<void()>&) {};
  EXPECT_THAT(verdict("{op: add, shape: 1001, soak: 10m}", once(20, nothing)),
              StartsWith("unstable: launch 20,"));
}

TEST_P(Relaunch, ASoakedBuiltinMayNotChangeOneBitUnderAnyRule) {
  for (const char* const dtype : {"f32", "f64", "tf32", "f16", "bf16"}) {
    for (const char* const verify : {"full", "sample", "off", "{rtol: 0.5}"}) {
      const std::string job =
          fmt::format("{{op: matmul, shape: 72, dtype: {}, verify: {}, soak: 10m}}", dtype, verify);
      EXPECT_THAT(verdict(job, once(30, flipped_bit(output_c, 1234))), StartsWith("unstable"))
          << job;
    }
  }
}

TEST_P(Relaunch, AKernelThatWorksOnceFailsItsTiming) {
  EXPECT_EQ(verdict("{op: add, shape: 1001}", works_once()), "passed");
  EXPECT_THAT(verdict("{op: add, shape: 1001, timing: {samples: 5}}", works_once()),
              AllOf(StartsWith("unstable: timed launch 1 "), HasSubstr("did not write it")));
  EXPECT_THAT(verdict("{op: add, shape: 1001, timing: {samples: 5, cache: warm}}", works_once()),
              StartsWith("unstable: the launch after the timed ones"));
}

TEST_P(Relaunch, EachColdLaunchIsCompared) {
  // How many launches warm up depends on the clock, so the fault comes by the poison instead.
  int poisoned = 0;
  const Fault fifth = [&](const LaunchMemory& memory, const std::function<void()>& kernel) {
    const std::uint32_t held = memory.read<std::uint32_t>(output_c, 0, 1)[0];
    const bool is_fifth = (held == poison_bits(Dtype::f32, Poison::first) ||
                           held == poison_bits(Dtype::f32, Poison::second)) &&
                          poisoned++ == 5;
    is_fifth ? flipped_bit(output_c, 7)(memory, kernel) : kernel();
  };
  EXPECT_THAT(verdict("{op: add, shape: 1001, timing: {samples: 9}}", fifth),
              StartsWith("unstable: timed launch 5 "));
}

TEST_P(Relaunch, TheResultCountsTheLaunchesThatWereCompared) {
  const auto launches = [&](const char* more) {
    return run(fmt::format("{{op: add, shape: 1001, {}}}", more))["verify"]["launches"];
  };
  EXPECT_EQ(launches(""), 1);
  EXPECT_EQ(launches("timing: {samples: 9}"), 10);
  EXPECT_EQ(launches("timing: {samples: 9, cache: warm}"), 3);
}

TEST_P(Relaunch, RepeatedLaunchesAreCheckedForHarmToo) {
  for (const char* const job :
       {"{op: add, shape: 1001, soak: 0.05}", "{op: add, shape: 1001, timing: {samples: 5}}"}) {
    EXPECT_EQ(verdict(job), "passed");
    EXPECT_THAT(verdict(job, once(1, flipped_bit(output_c, 1001))), StartsWith("out_of_bounds"));
  }
}

}  // namespace
}  // namespace gridrun::test
