#include "base/process.hpp"
#include "execute/test_data.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

// What a job with its own kernel expects of its outputs, which takes nvcc but no GPU.
class HostReference : public testing::Test {
 protected:
  void SetUp() override {
    if (!find_program("nvcc")) GTEST_SKIP() << "no nvcc";
    setenv("XDG_CACHE_HOME", (folder().folder() / "cache").c_str(), 1);
  }

  // One for all these tests, so that they share a build.
  static Scratch& folder() {
    static Scratch scratch;
    return scratch;
  }

  // The last buffer's expectation.
  static Expected expectation_for(const std::string& job) {
    folder().write("scale.cu", R"(
      #define size "macros must not reach the wrapper"
      namespace demo {
      template <class T> __global__ void scale(const T* x, T* y, int n, T by) { y[n - 1] = x[0] * by; }
      void scale_cpu(float* x, float* y, const int& n, float by) {
        for (int i = 0; i < n; ++i) y[i] += x[i] *= by;
      }
      })");
    const Case spec = case_of(
        R"({kernel: {file: scale.cu, name: "demo::scale", template: [dtype]}, launch: {block: 4},
                                  args: [x, y, 4, 2.5], inputs: {x: {values: [[1, 2], [3, 4]]}}, outputs: [y], )" +
            job + "}",
        folder().folder());
    StageClock clock;
    WorkerState worker;
    const Inputs inputs = make_inputs(spec, {}, clock);
    const std::vector<Criterion> criteria =
        make_criteria(spec, spec.checks, inputs, VerifyMode::full, {*open_cpu(), worker});
    EXPECT_EQ(inputs.held[0]->at(3).real(), 4) << "the reference changed the input";
    return criteria.back().expected;
  }

  static std::vector<float> wanted(const std::string& job) {
    std::vector<float> values(4);
    expectation_for(job).fill(0, {}, std::as_writable_bytes(std::span(values)));
    return values;
  }
};

TEST_F(HostReference, AFunctionGetsTypedArgumentsCopiesAndZeroedOutputs) {
  EXPECT_THAT(wanted("reference: {function: 'demo::scale_cpu'}"),
              testing::ElementsAre(2.5, 5, 7.5, 10));
  EXPECT_THAT(wanted("reference: {function: 'demo::scale_cpu', args: [x, y, 2, -1]}"),
              testing::ElementsAre(-1, -2, 0, 0));
}

TEST_F(HostReference, AFunctionMayHaveAFileOfItsOwn) {
  folder().write(
      "cpu/ramp.cpp",
      "void ramp(float* y, double step) { for (int i = 0; i < 4; ++i) y[i] = i * step; }");
  EXPECT_THAT(wanted("reference: {function: ramp, file: cpu/ramp.cpp, args: [y, 0.5]}"),
              testing::ElementsAre(0, 0.5, 1, 1.5));
}

TEST_F(HostReference, FormulasFilesAndBuiltins) {
  EXPECT_THAT(wanted("expect: {y: {formula: 'x[i1, i0] + exp(0) * i'}}"),
              testing::ElementsAre(1, 4, 4, 7));
  EXPECT_THAT(wanted("expect: {y: {formula: 'x[i - 1] if i > 0 else 0'}}"),
              testing::ElementsAre(0, 1, 2, 3));
  folder().write("y.csv", "5,6\n7,8\n");
  EXPECT_THAT(wanted("expect: {y: {file: y.csv}}"), testing::ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(wanted("reference: {op: square}"), testing::ElementsAre(1, 4, 9, 16));
  EXPECT_THAT(wanted("reference: {op: add_scalar}, params: {value: 10}"),
              testing::ElementsAre(11, 12, 13, 14));
}

TEST_F(HostReference, TheDefaultToleranceScalesWithTheRootMeanSquare) {
  // The finite values 0, 0, 12 give sqrt(48), so atol is 6.93e-5.
  const Expected::ErrorRatio ratio =
      expectation_for("expect: {y: {formula: '(12 if i == 2 else inf) if i > 1 else 0'}}")
          .error_ratio;
  const auto passes = [&](double got, double want) {
    return ratio(0, Number(got), Number(want)) <= 1;
  };
  EXPECT_TRUE(passes(6.9e-5, 0));
  EXPECT_FALSE(passes(7e-5, 0));
  EXPECT_TRUE(passes(12.000189, 12));
  EXPECT_FALSE(passes(12.00019, 12));
  EXPECT_FALSE(passes(1e300, HUGE_VAL));
  EXPECT_FALSE(passes(std::nan(""), 0));
}

}  // namespace
}  // namespace gridrun::test
