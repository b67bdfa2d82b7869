#include <random>

#include "ops/builtin.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

class LaunchShapes : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(LaunchShapes);

std::string random_launch(std::mt19937& random) {
  const auto up_to = [&](unsigned most) { return 1 + (random() % most); };
  const unsigned z = up_to(3);
  const unsigned y = up_to(12);
  const std::string block = random() % 3 == 0
                                ? std::to_string(up_to(1024))
                                : fmt::format("[{}, {}, {}]", up_to(1024 / (y * z)), y, z);
  if (random() % 3 == 0) return fmt::format("{{block: {}}}", block);
  const std::string grid = random() % 2 == 0
                               ? std::to_string(up_to(9))
                               : fmt::format("[{}, {}, {}]", up_to(4), up_to(3), up_to(2));
  return fmt::format("{{block: {}, grid: {}}}", block, grid);
}

std::vector<std::string> awkward_shapes(const BuiltinOp& op) {
  if (op.name == "subset_sums") return {"0", "1", "5", "10"};
  if (op.name == "matmul") {
    return {"0",
            "1",
            "31",
            "33",
            "{m: 1000, n: 3, k: 5}",
            "{m: 2, n: 1000, k: 31}",
            "{m: 33, n: 31, k: 0}",
            "{m: 0, n: 4, k: 2}"};
  }
  return {"0",         "1",         "31",      "33",      "1000",
          "[40, 100]", "[3, 0, 5]", "[1, 33]", "[33, 1]", "[2, 3, 5, 7]"};
}

TEST_P(LaunchShapes, EveryOpDtypeAndSizeIsRightUnderAnyGeometry) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  for (const BuiltinOp& op : builtin_ops()) {
    for (const Dtype dtype : op.dtypes) {
      for (const std::string& shape : awkward_shapes(op)) {
        const auto job = [&](const std::string& launch) {
          return fmt::format("{{op: {}, dtype: {}, shape: {}, params: {{value: {}}}, launch: {}}}",
                             op.name, name_of(dtype), shape, dtype == Dtype::boolean ? 1 : 77,
                             launch);
        };
        const Json tuned = run(job("auto"));
        ASSERT_EQ(tuned["status"], "passed") << job("auto") << tuned["message"];
        for (int repeat = 0; repeat < 2; ++repeat) {
          const std::string text = job(random_launch(random));
          const Json plain = run(text);
          ASSERT_EQ(plain["status"], "passed") << text << plain["message"];
          EXPECT_TRUE(plain["exact"] == false || plain["outputs"] == tuned["outputs"]) << text;
        }
      }
    }
  }
}

TEST_P(LaunchShapes, TheDefaultGridHasAThreadForEachElement) {
  const auto grid = [&](const char* shape, const char* block) {
    return run(fmt::format("{{op: square, shape: {}, launch: {{block: {}}}}}", shape,
                           block))["launch"]["grid"];
  };
  EXPECT_EQ(grid("50000", "256"), Json({196, 1, 1}));
  EXPECT_EQ(grid("[40, 100]", "256"), Json({16, 1, 1}));
  EXPECT_EQ(grid("[40, 100]", "[16, 16]"), Json({7, 3, 1}));
  EXPECT_EQ(grid("[2, 3, 40, 100]", "[16, 16, 4]"), Json({7, 3, 2}));
}

TEST_P(LaunchShapes, ACaseTooLargeFailsBeforeItAllocates) {
  EXPECT_THAT(
      verdict("{op: add, shape: 2**44}"),
      testing::MatchesRegex("memory: needs 192.0 TiB of (GPU|host) memory, and .* is free"));
  EXPECT_THAT(verdict("{op: matmul, shape: 2**40}"),
              testing::StartsWith("memory: needs over 16.0 EiB"));
  EXPECT_EQ(verdict("{op: add, shape: 5}"), "passed");
}

}  // namespace
}  // namespace gridrun::test
