#include <fmt/format.h>

#include "base/host.hpp"
#include "base/text.hpp"
#include "cli/running.hpp"
#include "health/levels.hpp"
#include "health/node_rules.hpp"
#include "job/params.hpp"
#include "record/health_json.hpp"
#include "report/health_text.hpp"
#include "report/summary.hpp"
#include "run/node_watcher.hpp"

namespace gridrun {
namespace {

struct HealthOptions {
  std::string level;
  std::string hook;
  std::optional<std::uint64_t> gpus;
  double load_seconds = 0;
};

// So that an option is read, and refused, as the same value in a job file would be.
NodePtr option_node(std::string_view name, const std::string& value) {
  return make_scalar(value,
                     {std::make_shared<SourceText>(SourceText{fmt::format("--{}", name), value})});
}

std::string read_word(const Invocation& invocation, std::string_view name, Words known,
                      std::string_view otherwise) {
  const std::optional<std::string> given = invocation.value(name);
  return std::string(given ? known[as_choice(*option_node(name, *given), name, known)] : otherwise);
}

HealthOptions read_health_options(const Invocation& invocation) {
  HealthOptions options{.hook = read_word(invocation, "hook", words("prolog", "periodic"), "")};
  options.level = read_word(invocation, "level", words("passive", "quick", "full"),
                            options.hook.empty() ? "quick" : "passive");
  Params numbers(nullptr, nullptr);
  if (const auto gpus = invocation.value("gpus")) {
    options.gpus = numbers.whole(*option_node("gpus", *gpus), "--gpus", 1);
  }
  options.load_seconds = options.level == "full" ? 600 : 9;
  if (const auto time = invocation.value("time")) {
    options.load_seconds = std::max(numbers.duration(*option_node("time", *time), "--time"), 0.1);
  }
  if (!options.hook.empty() && options.level != "passive") {
    throw BadInput("a hook runs beside other jobs, so its level is passive");
  }
  if (invocation.has("drain") && options.hook != "periodic") {
    throw BadInput("--drain needs --hook periodic");
  }
  for (const char* const name : {"time", "out", "print-jobs"}) {
    if (options.level != "passive" || !invocation.has(name)) continue;
    throw BadInput(fmt::format("the passive level runs no jobs, so it has no --{}", name));
  }
  return options;
}

NodeHealth check_passively(const HealthOptions& options) {
  const char* const slurms_name = std::getenv("SLURMD_NODENAME");
  return judge_node({.node = slurms_name ? slurms_name : host_name(),
                     .scope = NodeEvidence::Scope::passive,
                     .needs = {options.gpus},
                     .watches = {NodeWatcher(true).first_reading()}});
}

// Leaves alone a reason that an administrator gave.
void drain(const NodeHealth& node) {
  constexpr double seconds = 4;
  setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 0);  // Slurm gives its hooks none
  const std::string reason(trim(
      capture({{"sinfo", "--noheader", "--nodes", node.node, "--format=%E"}}, seconds).output));
  if (!reason.empty() && !reason.starts_with("none") && !reason.starts_with("Prolog")) return;
  const Captured done = capture({drain_command(node)}, seconds);
  if (done.status != 0) print_problem(fmt::format("scontrol: {}", trim(done.errors)));
}

int exit_code_of(HealthVerdict verdict, const HealthOptions& options) {
  if (verdict == HealthVerdict::failed) return exit_case_failed;
  return verdict == HealthVerdict::unknown && options.hook.empty() ? exit_machine_failed : exit_ok;
}

int check_health(const Invocation& invocation) {
  const HealthOptions options = read_health_options(invocation);
  const std::string jobs = health_job_file(options.level, options.load_seconds, options.gpus);
  if (invocation.has("print-jobs")) {
    invocation.wants_json() ? print_json({{"jobs", jobs}}) : print(jobs);
    return exit_ok;
  }
  // A GPU that has failed already is given no load.
  NodeHealth node = check_passively(options);
  std::optional<FinishedRun> run;
  if (options.level != "passive" && node.verdict() != HealthVerdict::failed) {
    Plan plan(parse_job_file("health.yaml", jobs));
    const Manifest manifest = manifest_from(invocation, plan.file().device);
    run.emplace(start_run(invocation, std::move(plan), manifest));
    if (run->outcome.signal != 0) return 128 + run->outcome.signal;
    if (run->record.health().empty()) throw MachineFailure(run->outcome.error);
    node = run->record.health().front();
  }
  const int exit_code = exit_code_of(node.verdict(), options);
  if (invocation.wants_json()) {
    const Json fields = {{"level", options.level},
                         {"verdict", name_of(node.verdict())},
                         {"health", Json::array({node})},
                         {"exit_code", exit_code}};
    run ? void(print_run(invocation, run->record, exit_code, fields)) : print_json(fields);
  } else if (options.hook.empty() || node.verdict() != HealthVerdict::healthy) {
    print(run ? format_cases(run->record) + "\n" + format_node(node) : format_node(node));
  }
  try {
    if (invocation.has("drain") && node.verdict() == HealthVerdict::failed) drain(node);
    if (const auto file = invocation.value("prometheus")) {
      replace_file(*file, format_prometheus(node, options.level));
    }
  } catch (const MachineFailure& failure) {
    print_problem(failure.what());
    if (exit_code == exit_ok && options.hook.empty()) return exit_machine_failed;
  }
  return exit_code;
}

}  // namespace

bool is_slurm_hook(std::span<const std::string> arguments) {
  const auto names_hook = [](const std::string& word) {
    return word.starts_with("--hook") || word.ends_with("prolog");
  };
  return arguments.size() > 1 && arguments[1] == "health" &&
         (std::getenv("SLURM_SCRIPT_CONTEXT") != nullptr ||
          std::ranges::any_of(arguments, names_hook));
}

Subcommand health_command() {
  return {"health",
          "",
          "check this machine's GPUs, and say what to do about a bad one",
          {{"level", "L", "passive, quick (the default) or full"},
           {"gpus", "N", "how many GPUs the machine must have"},
           {"time", "TIME", "how long the load lasts (default: 9s, and 10m for full)"},
           out_option,
           {"print-jobs", "", "print the job file that the level runs"},
           {"hook", "H", "act as Slurm's prolog, or its periodic health check"},
           {"drain", "", "let the periodic hook drain a failed node"},
           {"prometheus", "FILE", "also write the verdicts for node_exporter's text collector"}},
          check_health};
}

}  // namespace gridrun
