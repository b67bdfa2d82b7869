#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "record/ranking.hpp"
#include "run/freeze.hpp"
#include "run/frozen_plan.hpp"
#include "run/supervisor.hpp"
#include "support/scratch.hpp"
#include "support/timed_gpu.hpp"

namespace gridrun::test {
namespace {

using testing::ElementsAre;

class Tuned : public testing::Test {
 protected:
  void SetUp() override { setenv("TIMED_GPU", "1", 1); }
  void TearDown() override { unsetenv("TIMED_GPU"); }

  // `keys` end a job of `add`.
  RunRecord tune(const std::string& keys, const char* device = "gpu") {
    Plan plan(parse_job_file(
        "tune.yaml",
        fmt::format("jobs: [{{op: add, shape: 50, timing: {{samples: 5}}, {}}}]", keys)));
    folder = freeze_run(plan, {}, {.device = parse_device_choice(device)}, scratch.folder());
    return finish();
  }

  [[nodiscard]] RunRecord finish() const {
    RunRecord record = open_record(folder);
    EXPECT_EQ(run_attempt(record, *load_plan(folder), {}).error, "");
    return open_record(folder);
  }

  Scratch scratch;
  RunFolder folder;
};

std::map<std::string, CaseResult> results_of(const RunRecord& record) {
  std::map<std::string, CaseResult> results;
  record.for_each_result(
      [&](const ResultLine& line) { results[record.cases().id(line.key.index)] = line.decode(); });
  return results;
}

// All that a search decided.
std::vector<std::string> story_of(const RunRecord& record) {
  std::vector<std::string> lines = {record.state(), to_text(record.summary()["best"])};
  for (const auto& [id, result] : results_of(record)) {
    const TuneRecord tune = result.tune.value_or(TuneRecord());
    lines.push_back(fmt::format("{} {} step {} turns {}", id, name_of(result.status()), tune.step,
                                tune.turns.size()));
  }
  return lines;
}

TEST_F(Tuned, AVariantThatSkipsWorkOrWorksOnceOrWasLuckyNeverWins) {
  const RunRecord record = tune(fmt::format(
      "launch: {{block: 96}}, sweep: {{launch.grid: [{}, {}, {}, {}, 4, 5, 6]}}, tune: {{}}",
      grid_that_skips_work, grid_that_works_once, grid_that_is_lucky_once,
      grid_that_cannot_launch));
  auto results = results_of(record);
  EXPECT_EQ(results["add[launch.grid=101]"].reason(), "unwritten");
  EXPECT_EQ(results["add[launch.grid=102]"].reason(), "unstable");
  EXPECT_EQ(results["add[launch.grid=103]"].tune.value_or(TuneRecord()).search_ms, 0.01);
  EXPECT_EQ(results["add[launch.grid=104]"].status(), Status::skipped);
  const Json best = record.summary()["best"];
  ASSERT_EQ(best.size(), 1);
  EXPECT_EQ(best[0]["case"], "add[launch.grid=5]");
  EXPECT_EQ(best[0]["kernel_ms"]["median"], 1);
  EXPECT_EQ(record.verdict(), RunVerdict::failed);
}

TEST_F(Tuned, SlowPointsGetFewSamplesAndTheLeadersTakeTurns) {
  const RunRecord record =
      tune("launch: {block: 96}, sweep: {launch.grid: [5, 6, 7, 20, 104]}, tune: {}");
  auto results = results_of(record);
  const auto samples_of = [&](const char* id) {
    return results[id].measured.kernel_ms.value_or(TimingSummary()).samples;
  };
  EXPECT_EQ(samples_of("add[launch.grid=7]"), 5);
  EXPECT_EQ(samples_of("add[launch.grid=20]"), 3);
  std::string order;
  for (const JournalEntry& entry :
       read_journal(folder.journal_files().front(), record.cases()).results) {
    order += std::to_string(entry.key.index);
  }
  EXPECT_EQ(order, "01234012012012");
  EXPECT_EQ(record.summary()["best"][0]["ties"], Json::array({"add[launch.grid=6]"}));
  EXPECT_EQ(record.verdict(), RunVerdict::passed);
}

TEST_F(Tuned, KilledAfterAnyLineOfItsJournalItEndsAsIfUndisturbed) {
  const std::vector<std::string> undisturbed =
      story_of(tune("sweep: {launch.block: {from: 32, to: 320, step: 32}, launch.grid: [1, 2, 3, "
                    "4, 5, 6, 7, 101, 104]},"
                    "tune: {budget: 16}"));
  ASSERT_EQ(undisturbed.size(), 2 + 16);
  const Path journal = folder.journal_files().front();
  std::string whole = InputFile(journal).read_all();
  // As another process's, which is gone.
  constexpr std::string_view identity = R"("identity":")";
  whole.insert(whole.find(identity) + identity.size(), "gone ");
  for (std::size_t end = whole.find('\n'); end != std::string::npos;
       end = whole.find('\n', end + 1)) {
    for (const Path& file : folder.journal_files()) std::filesystem::remove(file);
    // With the start of the next line, as a kill may leave it.
    replace_file(journal, whole.substr(0, end + 10));
    ASSERT_EQ(story_of(finish()), undisturbed)
        << "cut after " << whole.substr(0, end).size() << " bytes";
  }
}

TEST_F(Tuned, EachGpuMakesEachSearch) {
  const RunRecord record = tune(
      "launch: {block: 96}, sweep: {launch.grid: [3, 5], dtype: [f32, i32]}, tune: {over: "
      "launch.grid}",
      "all");
  std::vector<std::string> winners;
  const Json summary = record.summary();
  for (const Json& best : summary["best"])
    winners.push_back(best["case"].get<std::string>() + to_text(best["slot"]));
  EXPECT_THAT(winners,
              ElementsAre("add[launch.grid=5,dtype=f32]0", "add[launch.grid=5,dtype=f32]1",
                          "add[launch.grid=5,dtype=f32]2", "add[launch.grid=5,dtype=i32]0",
                          "add[launch.grid=5,dtype=i32]1", "add[launch.grid=5,dtype=i32]2"));
  const Plan best(load_job_file(folder.path / "best.yaml"));
  ASSERT_EQ(best.size(), 6);
  EXPECT_EQ(best.id(5), "add[dtype=i32] gpu:2");
}

}  // namespace
}  // namespace gridrun::test
