#include "ptx/test_kernel.hpp"

namespace gridrun::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void expect_stop(std::string_view body, Ending ending, std::string_view message) {
  const Outcome outcome = run_body(body);
  EXPECT_EQ(outcome.ending, ending) << body;
  ASSERT_EQ(outcome.findings.size(), 1) << body;
  EXPECT_THAT(outcome.findings[0].message, HasSubstr(message));
  EXPECT_EQ(outcome.findings[0].at.line, 2);
}

TEST(Bounds, AStrayAccessIsNamedAtAnyDistanceAndInAnySpace) {
  constexpr Ending stray = Ending::stray_access;
  expect_stop("ld.global.u32 %r0, [%own+900];", stray,
              "'out'[256] is past the end of its 256 elements");
  expect_stop("st.global.u32 [%own+-4], 1;", stray, "'out'[-1] is before the start");
  expect_stop("st.u32 [%own+0x100000000], 1;", stray, "'out'[1073741824] is past the end");
  expect_stop("ld.shared.u32 %r0, [%slot+132];", stray, "shared 'tile'[64] is past the end");
  expect_stop(".local .b32 own[2]; st.local.u32 [own+8], 1;", stray, "byte 8 is past the end");
  EXPECT_EQ(run_body("ld.global.u32 %r0, [%own+900];").findings[0].at.action, "thread 31 reads");
  EXPECT_THAT(run_body("ld.global.u32 %r0, [%own+896];").found(), IsEmpty());
}

TEST(Bounds, AnAllocaEndsAtItsSizeAndWithItsFunction) {
  expect_stop("alloca.u64 %d0, 8; st.local.u32 [%d0+8], 1;", Ending::stray_access,
              "byte 8 is past");
  expect_stop("alloca.u64 %d0, -1;", Ending::trap, "the stack overflows");
  expect_stop("stackrestore.u64 %out;", Ending::invalid_address, "stacksave did not return");
  const Outcome dangling =
      run_body("call (%d0), make; ld.local.u32 %r0, [%d0];",
               {.functions = ".func (.reg .b64 array) make() { alloca.u64 array, 8; }"});
  EXPECT_THAT(dangling.findings.at(0).message, HasSubstr("whose function has returned"));
}

TEST(UnsetValues, TheToolkitsKernelsMayBranchOnTheirOwnSharedMemoryAlone) {
  const auto branch = [](std::string_view file, std::string_view before) {
    return run_body(
        fmt::format(".loc 1 7 0\n{} ld.shared.u32 %r0, [%slot]; setp.eq.u32 %p0, %r0, 0; @%p0 ret;",
                    before),
        {.starts_unset = true, .functions = fmt::format(R"(.file 1 "{}")", file)});
  };
  constexpr std::string_view toolkit = "/include/thrust/sets.h";
  EXPECT_THAT(branch(toolkit, "").found(), IsEmpty());
  EXPECT_THAT(branch("own.cu", "").found(), ElementsAre("uninitialized 7 7"));
  EXPECT_THAT(branch(toolkit, "ld.global.u32 %r0, [%own]; st.shared.u32 [%slot], %r0;").found(),
              ElementsAre("uninitialized 7 7"));
}

TEST(UnsetValues, OneInABufferOfUnknownTypeIsPlacedByItsByte) {
  Memory memory;
  const Allocation& buffer = memory.allocate("buffer #1", 16, Owner::runtime);
  buffer.states[8] = memory.add_origin({.what = "it is unset"});
  EXPECT_EQ(memory.unset_values_in(buffer, 0, 16).at(0).message,
            "it is unset, and the value reaches byte 8 of buffer #1");
}

TEST(Bounds, AnAllowedStrayAccessReadsZerosAndWritesNothing) {
  const Outcome outcome = run_body(
      "st.global.u32 [%own+64], 9;\nld.global.u32 %r0, [%own+64]; add.u32 %r0, %r0, 1; bar.sync 0;"
      "st.global.u32 [%own], %r0;",
      {.words = 32, .watcher = {.allows_stray_access = [](const Party&) { return true; }}});
  EXPECT_THAT(outcome.found(), ElementsAre("out_of_bounds 2", "out_of_bounds 3"));
  EXPECT_EQ(outcome.words[15], 10);
  EXPECT_EQ(outcome.words[16], 1);
}

TEST(Bounds, TheHostsMemoryIsOutOfReach) {
  const std::uint32_t on_host = 7;
  expect_stop(fmt::format("st.u32 [{}], 1;", static_cast<const void*>(&on_host)),
              Ending::invalid_address, "host pointer");
  expect_stop("ld.u32 %r0, [16];", Ending::invalid_address, "null pointer");
}

TEST(Bounds, AnAccessMustBeAlignedToItsWholeSize) {
  expect_stop("ld.global.v2.u32 {%r0, %r1}, [%own];", Ending::misaligned_access,
              "8 bytes at byte 4 of 'out'");
  expect_stop("ld.shared.u32 %r0, [tile+2];", Ending::misaligned_access, "shared 'tile'");
}

TEST(Bounds, LanesOfOneAccessMayGoToDifferentSpaces) {
  const Outcome outcome = run_body(
      "cvt.u64.u32 %d0, %slot; cvta.shared.u64 %d0, %d0; setp.lt.u32 %p0, %t, 16;"
      "selp.b64 %d1, %d0, %own, %p0; st.u32 [%d1], %t; ld.u32 %r0, [%d1];"
      "st.global.u32 [%own+128], %r0;");
  EXPECT_THAT(outcome.found(), IsEmpty());
  EXPECT_EQ(outcome.words[3], 0);
  EXPECT_EQ(outcome.words[20], 20);
  EXPECT_EQ(outcome.words[32 + 3], 3);
}

// %r0 is read on line 2 from shared memory that nothing has written.
Outcome use_unset(std::string_view use) {
  return run_body(fmt::format("ld.shared.u32 %r0, [%slot];\n{}", use));
}

TEST(UnsetValues, AreReportedAtABranchAnAddressOrAnOutput) {
  EXPECT_THAT(use_unset("setp.eq.u32 %p0, %r0, 1; @%p0 ret;").found(),
              ElementsAre("uninitialized 2 3"));
  EXPECT_THAT(use_unset("mad.wide.u32 %d0, %r0, 4, %out; ld.u32 %r1, [%d0];").found(),
              ElementsAre("uninitialized 2 3"));
  EXPECT_EQ(use_unset("add.u32 %r1, %r0, 1; st.global.u32 [%own], %r1;").findings.at(0).message,
            "shared 'tile'[0] is read before it is written, in block 0, and the value reaches "
            "'out'[0]");
  EXPECT_THAT(run_body("red.add.u32 [%out], 1;", {.starts_unset = true}).found(),
              ElementsAre("uninitialized 2"));
}

TEST(UnsetValues, OfTwoOnOneLineTheOneThatIsUsedIsNamed) {
  const Outcome outcome = run_body(
      "ld.global.u32 %r0, [%own]; ld.shared.u32 %r1, [%slot]; setp.eq.u32 %p0, %r1, 1; @%p0 ret;",
      {.starts_unset = true});
  EXPECT_THAT(outcome.findings.at(0).message, testing::StartsWith("shared 'tile'[0] is read"));
}

TEST(UnsetValues, AreFollowedThroughMemoryAndShuffles) {
  EXPECT_THAT(use_unset("st.shared.u32 [%slot+128], %r0;\nld.shared.u32 %r1, [%slot+128];"
                        "shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1; st.global.u32 [%own], %r2;")
                  .found(),
              ElementsAre("uninitialized 2"));
  EXPECT_THAT(
      run_body("shfl.sync.down.b32 %r0, %t, 8, 31, -1; st.global.u32 [%own], %r0;", {.threads = 16})
          .findings.at(0)
          .message,
      HasSubstr("a lane that does not take part"));
}

TEST(UnsetValues, MayBeComputedOnAndThenDropped) {
  for (const std::string_view drop : {
           "setp.eq.u32 %p0, %t, 99; selp.b32 %r1, %r0, 5, %p0;",
           "and.b32 %r1, %r0, 0;",
           "st.global.u32 [%own], %r0; mov.u32 %r1, 5;",
           "setp.eq.u32 %p0, %t, 99; setp.eq.u32 %p1, %r0, 1; and.pred %p2, %p0, %p1; @%p2 ret;",
       }) {
    EXPECT_THAT(use_unset(fmt::format("{} st.global.u32 [%own], %r1;", drop)).found(), IsEmpty())
        << drop;
  }
}

TEST(UnsetValues, AnAsynchronousCopyIsUnsetUntilItsGroupIsWaitedFor) {
  const auto copy_and_wait = [](int groups_left) {
    return run_body(
        fmt::format("st.global.u32 [%own], %t;\ncp.async.ca.shared.global [%slot], [%own], 4;\n"
                    "cp.async.commit_group; cp.async.wait_group {}; ld.shared.u32 %r0, [%slot];"
                    "st.global.u32 [%own+128], %r0;",
                    groups_left));
  };
  EXPECT_THAT(copy_and_wait(0).found(), IsEmpty());
  EXPECT_EQ(copy_and_wait(0).words[32 + 9], 9);
  EXPECT_THAT(copy_and_wait(1).found(), ElementsAre("uninitialized 3"));
}

}  // namespace
}  // namespace gridrun::ptx
