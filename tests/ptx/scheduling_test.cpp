#include "ptx/test_kernel.hpp"

namespace gridrun::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Scheduling, LanesJoinAgainAfterCodeThatIsPlacedOutOfLine) {
  const Outcome outcome = run_body(
      "setp.lt.u32 %p0, %t, 5; @%p0 bra RARE; JOIN: activemask.b32 %r0;"
      "st.global.u32 [%own], %r0; ret; RARE: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, %t;"
      "@%p1 bra RARE; bra JOIN;");
  EXPECT_EQ(outcome.words[0], ~0U);
  EXPECT_EQ(outcome.words[31], ~0U);
}

TEST(Scheduling, LanesMeetAtDifferentCopiesOfAShuffle) {
  const Outcome outcome = run_body(
      "setp.lt.u32 %p0, %t, 16; add.u32 %r1, %t, 100; @%p0 bra LOW;"
      "shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END; LOW: shfl.sync.bfly.b32 %r0, %t, 16, 31, "
      "-1;"
      "END: st.global.u32 [%own], %r0;");
  EXPECT_THAT(outcome.found(), IsEmpty());
  EXPECT_EQ(outcome.words[1], 117);
  EXPECT_EQ(outcome.words[17], 1);
}

TEST(Scheduling, EachLaneRecursesToItsOwnDepth) {
  const Outcome outcome = run_body(
      "call (%r0), sum_to, (%t); st.global.u32 [%own], %r0;",
      {.functions = ".func (.reg .b32 sum) sum_to(.reg .b32 n) { .reg .pred p; .reg .b32 less;"
                    ".local .b32 kept; st.local.b32 [kept], n; mov.u32 sum, 0; setp.eq.u32 p, n, 0;"
                    "@p ret; sub.u32 less, n, 1; call (sum), sum_to, (less);"
                    "ld.local.b32 less, [kept]; add.u32 sum, sum, less; }"});
  EXPECT_THAT(outcome.found(), IsEmpty());
  for (unsigned t = 0; t < 32; ++t) EXPECT_EQ(outcome.words[t], t * (t + 1) / 2);
  EXPECT_THAT(run_body("call endless;", {.functions = ".func endless { call endless; }"})
                  .findings.at(0)
                  .message,
              HasSubstr("stack overflows"));
}

TEST(Scheduling, ABarrierCountsVotes) {
  const Outcome outcome = run_body(
      "setp.lt.u32 %p0, %t, 40; bar.red.popc.u32 %r0, 0, %p0; bar.red.and.pred %p1, 0, %p0;"
      "bar.red.or.pred %p2, 0, !%p0; @%p1 add.u32 %r0, %r0, 100; @%p2 add.u32 %r0, %r0, 1000;"
      "st.global.u32 [%own], %r0;",
      {.threads = 70});
  EXPECT_EQ(outcome.words[69], 1040);
}

TEST(Scheduling, AnMbarrierOrdersThoseThatArriveBeforeThoseThatWait) {
  const Outcome outcome = run_body(
      ".shared .b64 gate; setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [gate], 64;"
      "bar.sync 0; st.shared.u32 [%slot], %t; mbarrier.arrive.shared.b64 %d0, [gate];"
      "WAIT: mbarrier.try_wait.shared.b64 %p1, [gate], %d0; @!%p1 bra WAIT;"
      "xor.b32 %r0, %slot, 128; ld.shared.u32 %r1, [%r0]; st.global.u32 [%own], %r1;",
      {.threads = 64});
  EXPECT_THAT(outcome.found(), IsEmpty());
  EXPECT_EQ(outcome.words[2], 34);
}

// Every block waits until all have started.
constexpr std::string_view meet_all_blocks =
    "red.add.u32 [%out], 1; mov.u32 %r1, %nctaid.x;\n"
    "WAIT: ld.relaxed.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, %r1; @%p0 bra WAIT;";

TEST(Deadlocks, BlocksMayWaitForEachOtherOnlyIfAllFitOnTheDevice) {
  EXPECT_EQ(run_body(meet_all_blocks, {.blocks = 100, .threads = 1}).ending, Ending::finished);
  const std::string one_thread_each =
      "setp.ne.u32 %p1, %t, 0; @%p1 ret;" + std::string(meet_all_blocks);
  EXPECT_EQ(run_body(one_thread_each, {.blocks = 264, .threads = 1024}).ending, Ending::finished);
  EXPECT_THAT(run_body(one_thread_each, {.blocks = 265, .threads = 1024}).found(),
              ElementsAre("deadlock 3"));
}

TEST(Deadlocks, ThreadsThatWaitForDifferentThingsAreBothNamed) {
  EXPECT_THAT(run_body("setp.lt.u32 %p0, %t, 16; @%p0 bar.warp.sync -1;\nbar.sync 0;").found(),
              ElementsAre("deadlock 2 3"));
  EXPECT_THAT(
      run_body("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 1;\nbar.sync 0;", {.threads = 64}).found(),
      ElementsAre("deadlock 2 3"));
  EXPECT_THAT(run_body("AGAIN: bra AGAIN;").found(), ElementsAre("deadlock 2"));
}

TEST(Deadlocks, PollingThatGivesUpIsNotOne) {
  const Outcome outcome = run_body(
      "WAIT: ld.volatile.u32 %r0, [%out]; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 5000;"
      "@%p0 bra WAIT;");
  EXPECT_EQ(outcome.ending, Ending::finished);
}

TEST(Scheduling, AnEndlessKernelCanBeCancelled) {
  int calls = 0;
  const auto twice = [&](const Progress& progress) {
    EXPECT_EQ(progress.blocks, 3);
    return ++calls < 2;
  };
  const Outcome outcome =
      run_body("AGAIN: add.u32 %r0, %r0, 1; bra AGAIN;", {.blocks = 3, .watcher = {twice}});
  EXPECT_EQ(outcome.ending, Ending::cancelled);
}

TEST(Loading, WhatOneKernelLacksStopsNoOther) {
  const std::string others =
      ".entry broken() { add.u32 , ; } .entry fancy() { wgmma.fence.sync.aligned; }";
  EXPECT_EQ(run_body("st.global.u32 [%own], 3;", {.functions = others}).words[0], 3);
}

TEST(Loading, AKernelThatIsDeclaredWithClustersIsRefused) {
  Memory memory;
  Module module(module_text("",
                            ".entry pairs() .reqnctapercluster 1, 2, 1 { ret; } "
                            ".entry alone() .reqnctapercluster 1, 1, 1 { ret; }"),
                "test.ptx", memory);
  const LaunchResult result = run(*module.find_kernel("pairs"), {.shape = {{2, 2}, {1}}}, memory);
  EXPECT_EQ(result.unsupported.value_or(Unsupported{}).text(),
            "test.ptx:1: clusters are not supported");
  EXPECT_THAT(module.find_kernel("alone")->unsupported, testing::IsEmpty());
}

TEST(Loading, WhatCannotRunIsNamedWithItsLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"wgmma.fence.sync.aligned;", "'wgmma.fence.sync.aligned' is not supported"},
           {"ld.global.sideways.u32 %r0, [%out];", ".sideways"},
           {"add.u32 %r0, %r99, 1;", "'%r99' is not declared"},
           {"add.u64 %d0, %r0, 1;", "32 bits, where 64"},
           {"bra NOWHERE;", "no label 'NOWHERE'"},
           {"add.u32 %r0 %r1;", "expected ','"},
       }) {
    const Unsupported unsupported = run_body("\n" + text).unsupported.value_or(Unsupported{});
    EXPECT_THAT(unsupported.text(), testing::StartsWith("test.ptx:3: "));
    EXPECT_THAT(unsupported.message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace gridrun::ptx
