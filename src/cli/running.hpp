// What the commands that start, finish or look at a run share.
#pragma once

#include "cli/command.hpp"
#include "run/frozen_plan.hpp"
#include "run/preflight.hpp"
#include "run/supervisor.hpp"

namespace gridrun {

// Whether the file that is given is a CUDA program, which stands for a job file with just that.
bool names_program(const Invocation& invocation);
constexpr Option out_option{"out", "DIR",
                            "the run's folder, new or empty (default: a new one under runs/)"};
constexpr Option device_option{"device", "D", "auto, cpu, gpu, gpu:N or all; wins over the file's"};
constexpr Option set_option{"set", "[JOB:]PATH=VALUE", "override a value, such as params.n=1024",
                            true};
constexpr Option only_option{"only", "GLOB", "only the cases whose job name or id matches", true};
std::vector<Option> run_options();

// The cases of the FILE operand, after --set and --only.
Plan plan_from(const Invocation& invocation);
// Surveys all the cases, and tells on standard error what their input files had besides numbers.
Preflight preflight_with_notes(Plan& plan, const DeviceChoice& device,
                               const Plan::Visitor& visit = {});
// Throws BadInput with nvcc's messages.
void require_compiled(const Preflight& preflight);
// The options of `run`. `device` stands unless --device is given.
Manifest manifest_from(const Invocation& invocation, const DeviceChoice& device);
// --out, checked to be unused.
std::optional<Path> out_folder(const Invocation& invocation);

// With a progress line on a terminal, and failures named as they happen.
AttemptOutcome run_attempt_with_progress(RunRecord& record, Plan& plan, AttemptOptions options);

struct FinishedRun {
  RunRecord record;
  AttemptOutcome outcome;
};
// Validates, freezes and runs a new local run.
FinishedRun start_run(const Invocation& invocation, Plan chosen, const Manifest& manifest);

// The exit code for a run as its record stands, after an attempt if there was one.
int exit_code_of(const RunRecord& record, const AttemptOutcome& outcome = {});

// Prints the summary, or with --json run.json's fields, `extra` and the results. Returns
// `exit_code`.
int print_run(const Invocation& invocation, const RunRecord& record, int exit_code,
              const Json& extra = Json::object());

}  // namespace gridrun
