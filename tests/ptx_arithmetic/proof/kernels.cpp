// Proofs that need the whole interpreter: lanes that trade values, and operands that are constants,
// vectors, or in registers wider than their types.
#include <fmt/format.h>

#include "ptx/arithmetic/syntax.hpp"
#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

// `$` in the text stands for each name that the pattern matches.
struct KernelRow {
  std::string_view pattern;
  std::string_view text;
};

// A row finds its thread's four words in registers 0 to 3 of each width, the low bit of each in
// predicates 0 to 3, and zero in register 8 of each width. Those, and predicate 8, are its results.
// %b32_4 holds the lanes that agree with this one in two bits: a mask of members.
constexpr auto kernel_rows = std::to_array<KernelRow>({
    {"shfl sync up|down|bfly|idx b32", "$ %b32_8|%b1_8, %b32_0, %b32_1, %b32_2, -1;"},
    {"shfl sync down|bfly|idx b32", "$ %b32_8, %b32_0, 3, 0x181f, -1;"},
    {"shfl sync up|down|idx b32",
     "and.b32 %b32_5, %lane, 16; shl.b32 %b32_5, 0xffff, %b32_5; $ %b32_8|%b1_8, %b32_0, 5, "
     "0x1000, %b32_5;"},
    {"vote sync all|any|uni pred", "$ %b1_8, %b1_0, -1;"},
    {"vote sync all|any|uni pred", "$ %b1_8, !%b1_0, %b32_4;"},
    {"vote sync ballot b32", "$ %b32_8, !%b1_0, -1;"},
    {"vote sync ballot b32",
     "vote.sync.ballot.b32 %b32_5, %b1_1, -1; @%b1_1 $ %b32_8, %b1_0, %b32_5;"},
    {"vote sync ballot b32", "$ %b32_8, %b1_0, %b32_4;"},
    {"match any sync b32", "$ %b32_8, %b32_0, %b32_4;"},
    {"match any sync b64", "$ %b32_8, %b64_0, -1;"},
    {"match all sync b32", "$ %b32_8|%b1_8, %b32_0, %b32_4;"},
    {"match all sync b64", "$ %b32_8|%b1_8, %b64_0, -1;"},
    {"redux sync add|min|max WORD", "$ %b32_8, %b32_0, -1;"},
    {"redux sync add|min|max WORD", "$ %b32_8, %b32_0, %b32_4;"},
    {"redux sync LOGIC b32", "$ %b32_8, %b32_0, %b32_4;"},
    {"elect sync", "vote.sync.ballot.b32 %b32_5, %b1_1, -1; @%b1_1 $ %b32_8|%b1_8, %b32_5;"},
    {"bar|barrier red popc u32", "$ %b32_8, 0, !%b1_0;"},
    {"bar|barrier red and|or pred", "$ %b1_8, 1, 32, %b1_0;"},

    {"ld global u8|s8|b8|u16|s16", "$ %b16_8, [%in+2]; $ %b32_8, [%in+8]; $ %b64_8, [%in+16];"},
    {"ld global nc? WORD|b32", "$ %b64_8, [%in+4];"},
    {"ld global v2 u8|s8|s16|s32", "$ {%b32_8, %b32_5}, [%in]; cvt.u64.u32 %b64_8, %b32_5;"},
    {"ld global v4 s8|u16|b32", "$ {_, %b32_8, _, %b32_5}, [%in+16]; cvt.u64.u32 %b64_8, %b32_5;"},
    {"st global u8|s8|s16|u32", "$ [%in+4], %b64_1; ld.global.b64 %b64_8, [%in];"},
    {"cvt u8|s8|u16|s16|u32|s32 u8|s8|u16|s16|u32|s32", "$ %b32_8, %b64_0; $ %b64_8, %b32_1;"},
    {"cvt u8|s8|u16|s16 u8|s8", "$ %b16_8, %b16_0;"},
    {"cvt rzi u8|s8|u16|s16|u32|s32 f32", "$ %b32_8, %b32_0; $ %b64_8, %b32_1;"},
    {"cvt rn f32 u8|s8|u16|s16|s32", "$ %b32_8, %b64_0;"},

    {"mov b32", "$ %b32_8, {%b16_0, %b16_1}; $ {_, %b16_8}, %b32_2;"},
    {"mov b64", "$ %b64_8, {%b16_0, %b16_1, %b16_2, %b16_3}; $ {_, %b32_8}, %b64_2;"},
    {"mov b64", "$ %b64_8, {%b32_0, -3}; $ {_, _, %b16_8, _}, %b64_2;"},
    {"mov b32", "$ {%b8_0, %b8_1, %b8_2, %b8_3}, %b32_0; $ %b32_8, {%b8_3, %b8_0, %b8_2, %b8_1};"},
    {"mov b128", "{ .reg .b128 wide; $ wide, {%b64_0, %b64_1}; $ {_, %b64_8}, wide; }"},
    {"mov u32",
     "$ %b32_8, %lanemask_lt; $ %b32_5, %lanemask_ge; $ %b32_6, %lanemask_eq; mov.b64 %b64_8, "
     "{%b32_5, %b32_6};"},
    {"mov u32",
     "$ %b32_8, %lanemask_le; $ %b32_5, %lanemask_gt; $ %b32_6, %laneid; mov.b64 %b64_8, {%b32_5, "
     "%b32_6};"},

    {"add|min|div|rem s16|u16", "$ %b16_8, %b16_0, -7;"},
    {"add|max|div|rem WORD", "$ %b32_8, %b32_0, -017;"},
    {"sub|max|div|rem s64|u64", "$ %b64_8, %b64_0, 0xfffffff9U;"},
    {"mul wide WORD", "$ %b64_8, %b32_0, -12;"},
    {"shr s64|u64", "$ %b64_8, -0b101, %b32_0;"},
    {"add|div rn f32", "$ %b32_8, %b32_0, 0.1;"},
    {"add|mul rn f32", "$ %b32_8, %b32_0, 0d3FB999999999999A;"},
    {"add|div rn f64", "$ %b64_8, %b64_0, -1e-3;"},
    {"mul rn f64", "$ %b64_8, %b64_0, 0f3DCCCCCD;"},
    {"setp lt LOGIC s16", "$ _|%b1_8, %b16_0, -1, !%b1_1;"},
    {"and|or|xor pred", "$ %b1_8, !%b1_0, %b1_1;"},
    {"mov pred", "$ %b1_8, -1; @!%b1_0 $ %b1_8, 0;"},

    {"atom global add|min s32|u32", "$ %b32_8, [%in], %b32_1; ld.global.b64 %b64_8, [%in];"},
    {"red global add|inc|dec u32", "$ [%in+4], %b32_1; ld.global.b64 %b64_8, [%in];"},
    {"atom global? add f32", "$ %b32_8, [%in], %b32_1; ld.global.b64 %b64_8, [%in];"},
    {"atom add f32",
     "cvta.shared.u64 %b64_5, tile; mad.wide.u32 %b64_5, %lane, 4, %b64_5; st.b32 [%b64_5], "
     "%b32_0; $ %b32_5, [%b64_5], %b32_1; ld.b32 %b32_8, [%b64_5];"},
    {"atom global add v2 f32",
     "$ {%b32_5, %b32_8}, [%in], {%b32_1, %b32_2}; ld.global.b64 %b64_8, [%in];"},
    {"red global add|max noftz v4 f16|bf16",
     "$ [%in], {%b16_0, %b16_1, %b16_2, %b16_3}; ld.global.b64 %b64_8, [%in];"},
    {"atom global exch b128",
     "{ .reg .b128 a, b; mov.b128 b, {%b64_2, %b64_3}; $ a, [%in], b; mov.b128 {_, %b64_8}, a; "
     "ld.global.b32 %b32_8, [%in+8]; }"},
    {"atom global cas b128",
     "{ .reg .b128 a, b, c; mov.b128 b, {%b64_0, %b64_2}; mov.b128 c, {%b64_3, %b64_3}; $ a, "
     "[%in], b, c; ld.global.b64 %b64_8, [%in]; }"},

    {"cp async ca|cg shared global",
     "mov.u32 %b32_5, tile; mad.lo.u32 %b32_5, %lane, 16, %b32_5; rem.u32 %b32_6, %b32_3, 17; $ "
     "[%b32_5], [%in], 16, %b32_6; cp.async.wait_all; ld.shared.b32 %b32_8, [%b32_5+4]; "
     "ld.shared.b64 %b64_8, [%b32_5+8];"},
    {"cp async ca shared global",
     "mov.u32 %b32_5, tile; mad.lo.u32 %b32_5, %lane, 8, %b32_5; $ [%b32_5], [%in], 8, %b1_1; "
     "cp.async.commit_group; cp.async.wait_group 0; ld.shared.b64 %b64_8, [%b32_5];"},
    {"mbarrier arrive noComplete shared b64",
     "mov.u32 %b32_5, tile; mad.lo.u32 %b32_5, %lane, 8, %b32_5; rem.u32 %b32_6, %b32_0, 9; "
     "add.u32 %b32_6, %b32_6, 4; mbarrier.init.shared.b64 [%b32_5], %b32_6; $ %b64_5, [%b32_5], 2; "
     "$ %b64_5, [%b32_5], 1; mbarrier.pending_count.b64 %b32_8, %b64_5;"},
    {"mbarrier test_wait parity shared b64",
     "mov.u32 %b32_5, tile; mad.lo.u32 %b32_5, %lane, 8, %b32_5; mbarrier.init.shared.b64 "
     "[%b32_5], 2; @%b1_0 mbarrier.arrive_drop.shared.b64 _, [%b32_5]; @%b1_1 "
     "mbarrier.arrive.shared.b64 _, [%b32_5]; and.b32 %b32_6, %b32_2, 1; $ %b1_8, [%b32_5], "
     "%b32_6;"},
});

std::string kernel_body(std::string text, const std::string& name) {
  for (std::size_t at = 0; (at = text.find('$', at)) != std::string::npos;)
    text.replace(at, 1, name);
  std::string body;
  for (int i = 0; i < 4; ++i) {
    body += fmt::format(
        "ld.global.b64 %b64_{0}, [%in+{1}]; cvt.u32.u64 %b32_{0}, %b64_{0}; cvt.u16.u64 %b16_{0}, "
        "%b64_{0};\n"
        "and.b32 %b32_4, %b32_{0}, 1; setp.ne.b32 %b1_{0}, %b32_4, 0;\n",
        i, 8 * i);
  }
  return body +
         "and.b32 %b32_4, %b32_3, 6; match.any.sync.b32 %b32_4, %b32_4, -1;\n"
         "mov.b16 %b16_8, 0; mov.b32 %b32_8, 0; mov.b64 %b64_8, 0; setp.ne.b32 %b1_8, 0, 0;\n" +
         text +
         "\nselp.b16 %b16_9, 1, 0, %b1_8; st.global.v2.b16 [%out], {%b16_8, %b16_9};\n"
         "st.global.b32 [%out+4], %b32_8; st.global.b64 [%out+8], %b64_8;\n";
}

// Some warps draw from only one or two values, so that their lanes agree.
void pick_words(Random& random, int warp, std::span<Bits> inputs) {
  const auto pick = [&] {
    const Bits word = pick_value(random, {arithmetic::Kind::bits, 64});
    const Bits single = pick_value(random, {arithmetic::Kind::floating, 32, 1, arithmetic::f32});
    return random() % 3 == 0 ? word << 32 | single : word;
  };
  const std::array<Bits, 2> common{pick(), pick()};
  for (Bits& word : inputs) {
    const Bits second = random() % 16 == 0 && warp % 4 == 1 ? 1 : 0;
    word = warp % 4 < 2 ? common.at(second) : pick();
  }
}

}  // namespace

void add_kernel_proofs(std::vector<Proof>& proofs) {
  std::map<std::string, int> uses;
  for (const KernelRow& row : kernel_rows) {
    for (const std::string& name : arithmetic::Pattern(row.pattern).names()) {
      proofs.push_back({fmt::format("{} in kernel {}", name, ++uses[name]), 64, 4, 2,
                        kernel_body(std::string(row.text), name), "words", pick_words});
    }
  }
}

}  // namespace gridrun::ptx::proof
