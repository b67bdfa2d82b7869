#include "cli/running.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "report/summary.hpp"
#include "run/freeze.hpp"
#include "run/likely_device.hpp"
#include "run/sanitizer.hpp"

namespace gridrun {
namespace {

// One line on a terminal, redrawn in place and gone at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void draw(const Progress& progress) {
    winsize window{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
    const std::string line =
        fmt::format("[{}/{}] {:.0f} s{} {}", progress.done, progress.total, elapsed_.seconds(),
                    progress.failed > 0 ? fmt::format(", {} failed", progress.failed) : "",
                    printable(progress.current));
    std::fputs(
        fmt::format("\r{}\x1b[K", shortened(line, window.ws_col > 8 ? window.ws_col - 4 : 76))
            .c_str(),
        stderr);
    drawn_ = true;
  }

  void erase() {
    if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  Stopwatch elapsed_;
  bool drawn_ = false;
};

// A job file with that one program. JSON is YAML too, and keeps each argument a text.
std::string job_for_program(const Invocation& invocation) {
  const Path file = invocation.operands.at(0);
  const InputFile readable(file);
  Json arguments = Json::array();
  for (const std::string& word : invocation.passed_through) {
    // The program runs in a folder of its own, so a file that is here needs its whole path.
    std::error_code absent;
    const bool is_file = std::filesystem::is_regular_file(word, absent);
    arguments.push_back(is_file ? std::filesystem::absolute(word).native() : word);
  }
  const Json job = {
      {"name", file.stem()}, {"program", {{"file", file.filename()}}}, {"args", arguments}};
  return to_text({{"jobs", Json::array({job})}});
}

}  // namespace

bool names_program(const Invocation& invocation) {
  return invocation.command_line.at(1) == "run" &&
         Path(invocation.operands.at(0)).extension() == ".cu";
}

std::vector<Option> run_options() {
  return {out_option,
          device_option,
          set_option,
          only_option,
          {"fail-fast", "", "stop at the first case that fails"},
          {"bundle", "", "copy input files above 64 MiB into the run too"},
          {"sanitize", "", "repeat each case under compute-sanitizer"}};
}

Plan plan_from(const Invocation& invocation) {
  const Path file = invocation.operands.at(0);
  const std::vector<std::string> overrides = invocation.values("set");
  Plan plan(names_program(invocation) ? parse_job_file(file, job_for_program(invocation), overrides)
                                      : load_job_file(file, overrides));
  for (const std::string& job : plan.jobs_without_cases()) {
    print_problem(fmt::format("'where' keeps no case of the job '{}'", printable(job)));
  }
  plan.select(invocation.values("only"));
  plan.inputs().check_pins();
  return plan;
}

Preflight preflight_with_notes(Plan& plan, const DeviceChoice& device, const Plan::Visitor& visit) {
  Preflight preflight = run_preflight(plan, plan.indices_to_validate(), device, visit);
  for (const std::string& note : preflight.file_notes) print_problem(printable(note));
  return preflight;
}

void require_compiled(const Preflight& preflight) {
  if (preflight.compile_errors.empty()) return;
  throw BadInput(fmt::to_string(fmt::join(preflight.compile_errors, "\n")));
}

Manifest manifest_from(const Invocation& invocation, const DeviceChoice& device) {
  const std::optional<std::string> chosen = invocation.value("device");
  Manifest manifest{.command = invocation.command_line,
                    .device = chosen ? parse_device_choice(*chosen) : device,
                    .fail_fast = invocation.has("fail-fast"),
                    .sanitize = invocation.has("sanitize"),
                    .bundle = invocation.has("bundle")};
  if (manifest.sanitize && manifest.device.kind == DeviceChoice::Kind::cpu) {
    throw BadInput("--sanitize checks GPU kernels, and the device is cpu");
  }
  return manifest;
}

std::optional<Path> out_folder(const Invocation& invocation) {
  const std::optional<std::string> out = invocation.value("out");
  if (out) require_unused(*out);
  return out;
}

AttemptOutcome run_attempt_with_progress(RunRecord& record, Plan& plan, AttemptOptions options) {
  ProgressLine line;
  options.watches_gpus = true;
  options.on_progress = [&](const Progress& progress) { line.draw(progress); };
  options.on_failure = [&](const CaseResult& result) {
    line.erase();
    print_problem(fmt::format("{} failed: {}", printable(result.name.id), result.reason()));
  };
  options.on_delay = [&](const std::string& text) {
    line.erase();
    print_problem(text);
  };
  const AttemptOutcome outcome = run_attempt(record, plan, std::move(options));
  line.erase();
  if (!outcome.error.empty()) print_problem(outcome.error);
  if (outcome.signal != 0) {
    print_problem(fmt::format("interrupted; to finish: gridrun resume {}",
                              shell_quoted(record.folder().path.native())));
  }
  return outcome;
}

FinishedRun start_run(const Invocation& invocation, Plan chosen, const Manifest& manifest) {
  const auto shared_plan = std::make_shared<Plan>(std::move(chosen));
  Plan& plan = *shared_plan;
  const std::optional<Path> out = out_folder(invocation);
  // A GPU takes longer to start than most runs take to validate and freeze.
  AttemptOptions options{.command = invocation.command_line,
                         .preflight_done = true,
                         .first_worker = std::make_unique<WorkerProcess>(manifest.device)};
  const Preflight preflight = preflight_with_notes(plan, likely_device(manifest.device));
  if (manifest.sanitize) sanitizer_path();
  require_disk_space(out.value_or("runs"), preflight.disk_bytes);
  options.nvcc = preflight.nvcc;
  options.file_notes = preflight.file_notes;
  FinishedRun run{RunRecord(freeze_run(plan, preflight.sources, manifest, out), shared_plan)};
  run.outcome = run_attempt_with_progress(run.record, plan, std::move(options));
  return run;
}

int exit_code_of(const RunRecord& record, const AttemptOutcome& outcome) {
  if (outcome.signal != 0) return 128 + outcome.signal;
  if (!outcome.error.empty()) return exit_machine_failed;
  // That a run has cases left outranks the failures among the others.
  const std::string state = record.state();
  if (state == "running") return exit_still_running;
  if (state != "finished" && state != "stopped") return exit_machine_failed;
  return exit_code_of(record.verdict());
}

int print_run(const Invocation& invocation, const RunRecord& record, int exit_code,
              const Json& extra) {
  if (!invocation.wants_json()) {
    print(format_node_news(record) +
          (invocation.has("brief") ? format_brief(record) : format_cases(record)));
    return exit_code;
  }
  Json document = record.summary();
  document["folder"] = record.folder().path.native();
  document["exit_code"] = exit_code;
  document.update(extra);
  print_json_with_list(document, "results", [&](const PrintItem& print_item) {
    record.for_each_result([&](const ResultLine& result) { print_item(result.text); });
  });
  return exit_code;
}

}  // namespace gridrun
