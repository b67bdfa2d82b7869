#include <map>
#include <random>

#include "base/parallel.hpp"
#include "ptx/check/clock.hpp"
#include "ptx/check/flags.hpp"
#include "ptx/test_kernel.hpp"

namespace gridrun::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each thread writes its slot on line 2, and on line 4 reads that of thread t ^ distance.
Outcome trade(std::string_view between, int distance) {
  return run_body(fmt::format("st.shared.u32 [%slot], %t;\n{}\n"
                              "xor.b32 %r0, %slot, {}; ld.shared.u32 %r1, [%r0];\n"
                              "st.global.u32 [%own], %r1;",
                              between, 4 * distance),
                  {.threads = 64});
}

TEST(Races, ABarrierOrdersWarps) {
  const Outcome ordered = trade("bar.sync 0;", 32);
  EXPECT_THAT(ordered.found(), IsEmpty());
  EXPECT_EQ(ordered.words[3], 35);
  EXPECT_THAT(trade("", 32).found(), testing::Contains("race 4 2"));
  EXPECT_THAT(trade("bar.warp.sync -1;", 32).found(), testing::Contains("race 4 2"));
}

TEST(Races, LanesNeedSyncwarpAndAShuffleIsNotOne) {
  EXPECT_THAT(trade("bar.warp.sync -1;", 1).found(), IsEmpty());
  EXPECT_THAT(trade("shfl.sync.idx.b32 %r2, %t, 0, 31, -1;", 1).found(), ElementsAre("race 4 2"));
  const Finding finding = trade("", 1).findings.at(0);
  EXPECT_EQ(finding.message, "on shared 'tile'[1] in block 0, with no __syncwarp between");
  EXPECT_EQ(finding.at.action, "thread 0 reads");
  EXPECT_EQ(finding.other.value_or(Party{}).action, "thread 1 writes");
}

TEST(Races, SyncwarpOrdersOnlyItsMembers) {
  const std::string halves = "and.b32 %r3, %t, 16; shl.b32 %r3, 0xFFFF, %r3; bar.warp.sync %r3;";
  EXPECT_THAT(trade(halves, 8).found(), IsEmpty());
  EXPECT_THAT(trade(halves, 16).found(), ElementsAre("race 4 2"));
}

TEST(Races, ANumberedBarrierOrdersOnlyThoseThatCome) {
  EXPECT_THAT(trade("bar.sync 1, 64;", 32).found(), IsEmpty());
  EXPECT_THAT(trade("shr.u32 %r3, %t, 5; bar.sync %r3, 32;", 32).found(),
              testing::Contains("race 4 2"));
}

TEST(Races, AWriteMustWaitForEarlierReads) {
  const auto overwrite = [](std::string_view between) {
    return run_body(fmt::format("st.shared.u32 [%slot], %t; bar.sync 0;\n"
                                "ld.shared.u32 %r1, [tile+160]; st.global.u32 [%own], %r1; {}\n"
                                "st.shared.u32 [%slot], 99;",
                                between),
                    {.threads = 64});
  };
  EXPECT_THAT(overwrite("bar.sync 0;").found(), IsEmpty());
  EXPECT_THAT(overwrite("bar.warp.sync -1;").found(), ElementsAre("race 3 4"));
}

TEST(Races, NeighbouringBytesDoNotConflictButOverlappingOnesDo) {
  const std::string bytes = "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %out; st.global.u8 [%d0], 7;\n";
  EXPECT_THAT(run_body(bytes).found(), IsEmpty());
  EXPECT_THAT(run_body(bytes + "ld.global.u32 %r0, [%out]; st.global.u32 [%own+64], %r0;").found(),
              ElementsAre("race 3 2"));
}

TEST(Races, BlocksRaceAndAreWordedAlikeOnAnyNumberOfThreads) {
  const unsigned threads = thread_count();
  for (const unsigned count : {1, 4}) {
    set_thread_count(count);
    const Outcome outcome =
        run_body("ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1;\nst.global.u32 [%own], %r0;",
                 {.blocks = 50});
    EXPECT_THAT(outcome.found(), ElementsAre("race 2 3", "race 3 3"));
    EXPECT_EQ(outcome.findings.at(0).at.action, "thread 0 of block 1 reads");
    EXPECT_EQ(outcome.words[5], 50) << "the attempts that were undone left a trace";
  }
  set_thread_count(threads);
}

// Block 0 writes on line 3 and raises a flag; block 1 waits for it, and reads on line 5.
Outcome pass_message(std::string_view release, std::string_view acquire) {
  return run_body(
      fmt::format("setp.eq.u32 %p0, %b, 1; @%p0 bra WAIT;\n"
                  "st.global.u32 [%out+4], 42; {} atom.exch.b32 %r0, [%out], 1; ret;\n"
                  "WAIT: atom.or.b32 %r1, [%out], 0; setp.eq.u32 %p1, %r1, 0; @%p1 bra WAIT;\n"
                  "{} ld.global.u32 %r2, [%out+4]; st.global.u32 [%out+8], %r2;",
                  release, acquire),
      {.blocks = 2, .threads = 1});
}

TEST(Races, AFlagNeedsFencesOfEnoughScope) {
  const Outcome right = pass_message("membar.gl;", "membar.gl;");
  EXPECT_THAT(right.found(), IsEmpty());
  EXPECT_EQ(right.words[2], 42);
  EXPECT_THAT(pass_message("membar.gl;", "").found(), ElementsAre("missing_acquire 5 3"));
  EXPECT_THAT(pass_message("", "membar.gl;").found(), ElementsAre("race 5 3"));
  EXPECT_THAT(pass_message("membar.cta;", "membar.gl;").found(), ElementsAre("race 5 3"));
}

TEST(Races, TheLastBlockMayResetTheCounterThatToldItSo) {
  const auto reset_by = [](int ticket) {
    return run_body(
        fmt::format("membar.gl; atom.add.u32 %r0, [%out], 1; setp.eq.u32 %p0, %r0, {};\n"
                    "@%p0 st.global.u32 [%out], 0;",
                    ticket),
        {.blocks = 4, .threads = 1});
  };
  EXPECT_THAT(reset_by(3).found(), IsEmpty());
  EXPECT_THAT(reset_by(2).found(), ElementsAre("race 2 3"));
}

TEST(Races, ALockOrdersEveryThreadThatTakesIt) {
  const Outcome outcome = run_body(
      "LOCK: atom.acquire.gpu.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra LOCK;"
      "ld.global.u32 %r1, [%out+4]; add.u32 %r1, %r1, 1; st.global.u32 [%out+4], %r1;"
      "st.release.gpu.u32 [%out], 0;",
      {.blocks = 3, .threads = 64});
  EXPECT_THAT(outcome.found(), IsEmpty());
  EXPECT_EQ(outcome.words[1], 192);
}

TEST(Races, AtomicsConflictWithPlainAccessesAndAcrossTooNarrowAScope) {
  EXPECT_THAT(run_body("red.add.u32 [%out], 1;", {.blocks = 2}).found(), IsEmpty());
  EXPECT_THAT(run_body("red.cta.add.u32 [%out], 1;", {.blocks = 2}).findings.at(0).message,
              HasSubstr("scope is one block"));
  const std::string start = "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [tile], 5;";
  EXPECT_THAT(run_body(start + "\nred.shared.add.u32 [tile], 1;").found(), ElementsAre("race 3 2"));
  EXPECT_THAT(run_body(start + "bar.sync 0; red.shared.add.u32 [tile], 1;").found(), IsEmpty());
}

TEST(Races, CodeThatWorksAllTheSameGetsAWarning) {
  EXPECT_THAT(run_body("st.global.u32 [%out], 1;", {.blocks = 2}).found(),
              ElementsAre("same_value 2 2"));
  EXPECT_THAT(run_body("st.global.u32 [%out], %t;").found(), ElementsAre("same_store 2 2"));
  EXPECT_THAT(
      run_body("st.volatile.shared.u32 [%slot], %t;\nld.volatile.shared.u32 %r0, [tile];").found(),
      ElementsAre("volatile_race 3 2"));
  EXPECT_THAT(run_body("setp.gt.u32 %p0, %t, 9; @%p0 ret;\nbar.sync 0;").found(),
              ElementsAre("barrier_after_exit 3"));
}

TEST(Races, AWriteThatHappensToChangeNothingStillRacesWithARead) {
  EXPECT_THAT(
      run_body(
          "st.global.u32 [%own], 0;\nld.global.u32 %r0, [%out]; st.global.u32 [%own+128], %r0;")
          .found(),
      ElementsAre("race 3 2"));
  EXPECT_THAT(
      run_body(
          "st.global.u32 [%out], 7;\nld.global.u32 %r0, [%out]; st.global.u32 [%own+128], %r0;")
          .found(),
      ElementsAre("same_value 2 2", "same_value 3 2"));
}

TEST(Races, ALoopAroundCompareAndSwapMayStartFromAPlainRead) {
  const Outcome outcome = run_body(
      "ld.global.u32 %r0, [%out];\nAGAIN: mov.u32 %r1, %r0; add.u32 %r2, %r0, 1;"
      "atom.cas.b32 %r0, [%out], %r1, %r2; setp.ne.u32 %p0, %r0, %r1; @%p0 bra AGAIN;");
  EXPECT_THAT(outcome.found(), ElementsAre("read_before_cas 2 3"));
  EXPECT_EQ(outcome.words[0], 32);
}

TEST(Races, ARacyReadIsAnErrorOnlyIfItsValueIsUsed) {
  const auto read_by_all_and_kept_by = [](int thread) {
    return run_body(
        fmt::format("st.shared.u32 [%slot], %t;\nld.shared.u32 %r0, [tile];\n"
                    "setp.eq.u32 %p0, %t, {}; @%p0 st.global.u32 [%out], %r0;",
                    thread));
  };
  EXPECT_THAT(read_by_all_and_kept_by(0).found(), ElementsAre("unused_read 3 2"));
  for (const int thread : {1, 17, 31}) {
    EXPECT_THAT(read_by_all_and_kept_by(thread).found(), ElementsAre("race 3 2")) << thread;
  }
}

TEST(Races, OnlyTheToolkitsKernelsMayOverwriteAReadAfterALookBack) {
  const auto compact_in = [](std::string_view file) {
    return run_body(
        ".loc 1 7 0\nsetp.eq.u32 %p0, %b, 1; @%p0 bra WAIT;"
        "ld.global.u32 %r0, [%out+4]; add.u32 %r0, %r0, 1; st.relaxed.gpu.u32 [%out], %r0; ret;"
        "WAIT: ld.relaxed.gpu.u32 %r1, [%out]; setp.eq.u32 %p1, %r1, 0; @%p1 bra WAIT;"
        "st.global.u32 [%out+4], 5;",
        {.blocks = 2, .threads = 1, .functions = fmt::format(R"(.file 1 "{}")", file)});
  };
  EXPECT_THAT(compact_in("/include/cub/select.cuh").found(), IsEmpty());
  EXPECT_THAT(compact_in("own.cu").found(), ElementsAre("race 7 7"));
}

TEST(Races, TheScratchOfCooperativeGroupsIsNotChecked) {
  const auto trade_in = [](std::string_view array) {
    return run_body(
        fmt::format("mov.u32 %r0, {}; ld.shared.u32 %r1, [%r0]; st.shared.u32 [%r0], %t;", array));
  };
  EXPECT_THAT(trade_in("%reserved_smem_offset_1").found(), IsEmpty());
  EXPECT_THAT(trade_in("tile").found(), testing::Not(IsEmpty()));
}

// Accesses of several widths to the first 768 bytes at %d0, most of them to whole rows.
std::string random_accesses(std::mt19937& random) {
  std::string text;
  for (int line = 0; line < 5; ++line) {
    const unsigned size = random() % 8 == 0 ? 2 : 4;
    const unsigned offset = (random() % 3 * 256) + (random() % 8 == 0 ? 4 : 0);
    const std::array<std::string, 4> accesses{
        fmt::format("ld.u{} %r1, [%d1+{}]; add.u32 %r2, %r2, %r1;", 8 * size, offset),
        fmt::format("ld.u{} %r1, [%d1+{}];", 8 * size, offset),
        fmt::format("st.u{} [%d1+{}], %r2;", 8 * size, offset), "red.add.u32 [%d2], 1;"};
    const std::array orders{"", "", "bar.sync 0;", "bar.warp.sync -1;"};
    text += fmt::format("xor.b32 %r0, %t, {}; mad.wide.u32 %d1, %r0, {}, %d0; ", random() % 2 * 32,
                        size);
    text += "mad.wide.u32 %d2, %r0, 4, %d0; " + accesses.at(random() % accesses.size());
    text += fmt::format("{}\n", orders.at(random() % orders.size()));
  }
  return text;
}

TEST(Races, StampsOfWholeRowsFindWhatThoseOfEachCellFind) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed)
  int racy = 0;
  constexpr int programs = 200;
  for (int i = 0; i < programs; ++i) {
    const std::string base = i % 2 == 0 ? "mov.u64 %d0, %out;" : "cvta.shared.u64 %d0, wide;";
    const std::string accesses = random_accesses(random);
    const auto run_after = [&](std::string_view start) {
      return run_body(fmt::format("{} mov.u32 %r2, %t; {} bar.sync 0;\n{}", base, start, accesses),
                      {.blocks = i % 3 == 0 ? 2U : 1U,
                       .threads = 64,
                       .functions = ".shared .align 16 .b32 wide[256];"});
    };
    const Outcome in_rows = run_after("");
    const Outcome in_cells = run_after("red.add.u32 [%d0+1020], 0;");
    ASSERT_EQ(in_rows.found(), in_cells.found()) << accesses;
    ASSERT_EQ(in_rows.words, in_cells.words) << accesses;
    for (std::size_t f = 0; f < in_rows.findings.size(); ++f) {
      EXPECT_EQ(in_rows.findings[f].message, in_cells.findings[f].message);
      EXPECT_EQ(in_rows.findings[f].at.action, in_cells.findings[f].at.action);
    }
    racy += in_rows.findings.empty() ? 0 : 1;
  }
  EXPECT_GT(racy, programs / 4);
  EXPECT_LT(racy, programs * 7 / 8);
}

// On line 2, threads add 1 to their words of ten arrays. Line 3 reads one of those back, shifted.
Outcome update_ten_arrays(int growth, int read_array, int shift) {
  std::string arrays;
  std::string body = "sub.u64 %d0, %own, %out; ";
  for (int i = 0, words = 64; i < 10; ++i, words *= growth) {
    arrays += fmt::format(".global .b32 a{}[{}]; ", i, words);
    body += fmt::format(
        "mov.u64 %d1, a{}; add.u64 %d1, %d1, %d0; ld.global.u32 %r0, [%d1]; add.u32 %r0, %r0, 1; "
        "st.global.u32 [%d1], %r0; ",
        i);
  }
  body += fmt::format(
      "\nmov.u64 %d1, a{}; add.u64 %d1, %d1, %d0; ld.global.u32 %r0, [%d1+{}];\n"
      "st.global.u32 [%own], %r0;",
      read_array, 4 * shift);
  return run_body(body, {.functions = arrays});
}

TEST(Races, EachOfManyArraysThatAreReadBeforeTheyAreWrittenIsChecked) {
  for (const int growth : {1, 3}) {
    for (int array = 0; array < 10; ++array) {
      const Outcome clean = update_ten_arrays(growth, array, 0);
      EXPECT_THAT(clean.found(), IsEmpty());
      EXPECT_EQ(clean.words[5], 1);
      EXPECT_THAT(update_ten_arrays(growth, array, 1).found(), ElementsAre("race 3 2"));
    }
  }
}

// Threads add 1 to the bytes of eight pages, off the rows. Then, on lines 3 and 4, thread 1 of
// block 0 reads the byte at `place` and keeps it or not.
Outcome add_to_bytes(std::uint64_t place, bool keeps, std::uint64_t spare_record_bytes) {
  return run_body(
      fmt::format("mad.lo.u32 %r0, %b, 256, %t; cvt.u64.u32 %d0, %r0; add.u64 %d0, %d0, %out; "
                  "ld.global.u8 %r1, [%d0+1]; add.u32 %r1, %r1, 1; st.global.u8 [%d0+1], %r1;\n"
                  "setp.ne.u32 %p0, %r0, 1; @%p0 ret; ld.global.u8 %r2, [%out+{}];\n{}",
                  place, keeps ? "st.global.u8 [%out], %r2;" : ""),
      {.blocks = 127, .threads = 256, .words = 8192, .spare_record_bytes = spare_record_bytes});
}

TEST(Races, PagesCheckedInTurnsForWantOfMemoryGiveTheSameFindings) {
  for (std::uint64_t place = 1000; place < 32000; place += 4096) {
    for (const bool keeps : {true, false}) {
      const Outcome at_once = add_to_bytes(place, keeps, 1 << 20);
      const Outcome in_turns = add_to_bytes(place, keeps, 0);
      ASSERT_THAT(in_turns.found(), ElementsAre(keeps ? "race 3 2" : "unused_read 3 2")) << place;
      EXPECT_EQ(in_turns.findings[0].message, at_once.findings.at(0).message);
      EXPECT_EQ(in_turns.words, at_once.words);
    }
  }
  const Outcome clean = add_to_bytes(2, true, 0);
  EXPECT_THAT(clean.found(), IsEmpty());
  EXPECT_EQ(clean.words[100], 0x01010101);
  EXPECT_EQ(clean.thread_instructions, add_to_bytes(2, true, 1 << 20).thread_instructions);
}

TEST(Flags, EachAddressKeepsOnlyWhatWasReleasedThroughIt) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed)
  constexpr Address addresses = 200;
  constexpr Clock::Key keys = 4;
  Flags flags;
  std::vector<std::array<std::uint64_t, keys>> wanted(addresses);
  for (std::uint64_t round = 1; round < 200; ++round) {
    const Clock::Key key = random() % keys;
    const std::uint64_t time = round + (random() % 20);
    Clock released;
    released.advance(key, time);
    const Address step = 1 + (random() % 5);
    const Address end = random() % addresses;
    for (Address address = random() % addresses; address <= end; address += step) {
      flags.join(address, released);
      wanted[address][key] = std::max(wanted[address][key], time);
    }
    for (Address address = 0; address < addresses; ++address) {
      const Clock* clock = flags.find(address);
      for (Clock::Key each = 0; each < keys; ++each) {
        ASSERT_EQ(clock ? clock->time_of(each) : 0, wanted[address][each]) << round;
      }
    }
  }
}

TEST(Clock, JoinsAsAMapOfMaximaDoes) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed)
  std::vector<std::pair<Clock, std::map<Clock::Key, std::uint64_t>>> clocks(8);
  for (int step = 0; step < 2000; ++step) {
    auto& [clock, model] = clocks[random() % clocks.size()];
    const Clock::Key key = (random() % 16) << (random() % 40);
    const std::uint64_t time = random() % 1000;
    clock.advance(key, time);
    model[key] = std::max(model[key], time);
    if (step % 7 != 0) continue;
    const auto& [other, other_model] = clocks[random() % clocks.size()];
    clock.join(other);
    for (const auto& [at, value] : other_model) model[at] = std::max(model[at], value);
  }
  for (const auto& [clock, model] : clocks) {
    for (const auto& [key, time] : model) ASSERT_EQ(clock.time_of(key), time);
    EXPECT_EQ(clock.time_of(17), 0);
  }
}

}  // namespace
}  // namespace gridrun::ptx
