#include <gmock/gmock.h>

#include <thread>

#include "base/blocking_call.hpp"
#include "device/devices.hpp"
#include "run/freeze.hpp"
#include "run/frozen_plan.hpp"
#include "run/supervisor.hpp"
#include "run/worker.hpp"
#include "support/scratch.hpp"
#include "support/stand_in_gpus.hpp"
#include "support/timed_gpu.hpp"

namespace gridrun::test {

namespace {

class BrokenGpu : public Device {
 public:
  [[nodiscard]] std::optional<std::string> cannot_run(const Program&) const override { return {}; }
  [[nodiscard]] const KernelVersion& version_of(const BuiltinKernel& kernel) const override {
    return kernel.gpu;
  }
  [[nodiscard]] bool uses_host_memory() const override { return false; }
  const DeviceInfo& info() override { fail(); }
  Memory& memory() override { fail(); }
  std::unique_ptr<TestMemory> test_memory() override { fail(); }
  std::unique_ptr<LoadedProgram> load(const Program&, std::span<const Buffer>) override { fail(); }
  BuiltProgram build(const KernelVariant&, const Path&) override { fail(); }
  std::optional<Telemetry> telemetry() override { fail(); }

 private:
  [[noreturn]] static void fail() {
    while (std::getenv("GRIDRUN_STEP_TIMEOUT")) {
      const BlockingCall call(BlockingStep::starting);
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
    throw MachineFailure("it fell off the bus");
  }
};

}  // namespace

void run_stand_in_worker(const char* parent, const char* device) {
  const DeviceChoice choice = parse_device_choice(device);
  const auto open = [choice]() -> std::unique_ptr<Device> {
    const char* const broken = std::getenv("BROKEN_GPU");
    if (broken && broken == std::to_string(choice.index)) return std::make_unique<BrokenGpu>();
    return std::getenv("TIMED_GPU") ? std::make_unique<TimedGpu>() : open_cpu();
  };
  run_worker(std::stoi(parent), {choice, [] { return 3; }, open});
}

namespace {

class SeveralGpus : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("BROKEN_GPU");
    unsetenv("GRIDRUN_STEP_TIMEOUT");
  }

  AttemptOutcome attempt() {
    RunRecord record = open_record(folder);
    return run_attempt(record, plan, {});
  }

  Scratch scratch;
  Plan plan{parse_job_file("all.yaml", R"(jobs:
    - {op: add, shape: 100, sweep: {seed: [1, 2]}}
    - {op: matmul, shape: 2000, launch: {grid: 1, block: 1}, verify: off, timeout: 0.1}
    - {op: square, shape: 5})")};
  RunFolder folder = freeze_run(plan, {}, {.device = parse_device_choice("all")}, scratch.folder());
};

TEST_F(SeveralGpus, EachRunsEveryCaseIntoAFolderOfItsOwn) {
  EXPECT_EQ(attempt().error, "");
  std::vector<std::string> verdicts;
  std::set<std::string> files;
  open_record(folder).for_each_result([&](const ResultLine& result) {
    EXPECT_EQ(result.key,
              (ResultKey{verdicts.size() / 3, 0, static_cast<unsigned>(verdicts.size() % 3)}));
    const Json fields = parse_json(result.text);
    verdicts.push_back(result.status == Status::failed ? fields["reason"] : fields["status"]);
    if (result.status == Status::passed) files.insert(fields["outputs"]["c"]["file"]);
  });
  ASSERT_EQ(verdicts.size(), 12);
  for (std::size_t i = 0; i < verdicts.size(); ++i)
    EXPECT_EQ(verdicts[i], i / 3 == 2 ? "timeout" : "passed");
  EXPECT_EQ(files.size(), 9);
  EXPECT_TRUE(files.contains("outputs/square/gpu2/c.npy"));
}

TEST_F(SeveralGpus, ABrokenOneCostsOnlyItsOwnCasesUntilTheRunIsResumed) {
  for (const auto& [broken, cases] : {std::pair{"0", 8}, {"1", 4}}) {
    setenv("BROKEN_GPU", broken, 1);
    const AttemptOutcome outcome = attempt();
    EXPECT_EQ(outcome.cases_ended, cases);
    EXPECT_EQ(outcome.error, cases == 8 ? "it fell off the bus" : "");
    EXPECT_EQ(open_record(folder).state(), cases == 8 ? "error" : "finished");
  }
}

TEST_F(SeveralGpus, OneThatNeverAnswersIsGivenUpAndStopsNoOther) {
  setenv("GRIDRUN_STEP_TIMEOUT", "1", 1);
  for (const char* const stuck : {"0", "1"}) {
    setenv("BROKEN_GPU", stuck, 1);
    const Scratch own;
    RunRecord record =
        open_record(freeze_run(plan, {}, {.device = parse_device_choice("all")}, own.folder()));
    const AttemptOutcome outcome = run_attempt(record, plan, {});
    EXPECT_EQ(outcome.cases_ended, 8);
    EXPECT_THAT(outcome.error, testing::HasSubstr("did not answer for 1 s while starting"));
  }
}

}  // namespace
}  // namespace gridrun::test
