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
