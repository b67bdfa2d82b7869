// Calls that nvcc's own code, or hand-written PTX, makes in less usual ways.
#include "ptx/test_kernel.hpp"

namespace gridrun::ptx {
namespace {

TEST(PtxCalls, EveryEntryOfAVirtualTableCanBeCalled) {
  const Outcome outcome = run_body(
      "mov.u64 %d0, _ZTV; mad.wide.u32 %d0, %t, 8, %d0; ld.global.u64 %d1, [%d0];"
      "shape: .callprototype (.reg .b32 _) _ (); call (%r0), %d1, (), shape;"
      "st.global.u32 [%own], %r0;",
      {.threads = 2,
       .words = 2,
       .functions = ".func (.reg .b32 x) _Z1a() { mov.b32 x, 5; } "
                    ".func (.reg .b32 x) _Z1b() { mov.b32 x, 7; } "
                    ".global .u64 _ZTV[2] = {_Z1a, _Z1b};"});
  EXPECT_THAT(outcome.found(), ::testing::IsEmpty());
  EXPECT_THAT(outcome.words, ::testing::ElementsAre(5, 7));
}

TEST(PtxCalls, AllocaGivesEachLaneItsOwnSizeAndKeepsOtherLocals) {
  const Outcome outcome = run_body(
      ".local .b32 kept; st.local.u32 [kept], %t; mad.wide.u32 %d0, %t, 400, 4;"
      "AGAIN: stacksave.u64 %d1; alloca.u64 %d2, %d0, 16; add.u64 %d3, %d2, %d0;"
      "st.local.u32 [%d3+-4], 10; alloca.u64 %d4, 4; st.local.u32 [%d4], 100;"
      "ld.local.u32 %r0, [%d3+-4]; ld.local.u32 %r1, [%d4]; stackrestore.u64 %d1;"
      "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 1000; @%p0 bra AGAIN;"
      "ld.local.u32 %r3, [kept]; add.u32 %r3, %r3, %r0; add.u32 %r3, %r3, %r1;"
      "st.global.u32 [%own], %r3;",
      {.threads = 3, .words = 3});
  EXPECT_THAT(outcome.found(), ::testing::IsEmpty());
  EXPECT_THAT(outcome.words, ::testing::ElementsAre(110, 111, 112));
}

TEST(PtxCalls, AlignedMallocIsSupplied) {
  const Outcome outcome = run_body(
      ".param .b64 p; call (p), __cuda_syscall_aligned_malloc, (4, 256); ld.param.u64 %d0, [p];"
      "st.u32 [%d0], 7; ld.u32 %r0, [%d0]; and.b64 %d0, %d0, 255; st.global.u64 [%out], %d0;"
      "st.global.u32 [%out+8], %r0;",
      {.threads = 1,
       .words = 3,
       .functions = ".extern .func (.param .b64 block) "
                    "__cuda_syscall_aligned_malloc(.param .b64 size, .param .b64 alignment);"});
  EXPECT_THAT(outcome.words, ::testing::ElementsAre(0, 0, 7));
}

TEST(PtxCalls, VectorRegistersArePassedAndReturned) {
  const Outcome outcome = run_body(
      ".reg .v2 .u32 pair; mov.u32 pair.x, 3; mov.u32 pair.y, 4; call (pair), swap, (pair);"
      "st.global.v2.u32 [%out], pair;",
      {.threads = 1,
       .words = 2,
       .functions = ".func (.reg .v2 .u32 to) swap(.reg .v2 .u32 from) "
                    "{ mov.u32 to.x, from.y; mov.u32 to.y, from.x; }"});
  EXPECT_THAT(outcome.words, ::testing::ElementsAre(4, 3));
}

}  // namespace
}  // namespace gridrun::ptx
