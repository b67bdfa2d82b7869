#include <fmt/format.h>

#include "cli/running.hpp"
#include "report/reproduction.hpp"

namespace gridrun {
namespace {

int reproduce_run(const Invocation& invocation) {
  const RunFolder folder = open_run_folder(invocation.operands[0]);
  const Manifest& earlier = folder.manifest;
  const Path inputs = invocation.value("inputs").value_or("");
  if (invocation.has("inputs") && !std::filesystem::is_directory(inputs)) {
    throw BadInput(fmt::format("--inputs: there is no folder '{}'", inputs.native()));
  }
  folder.check_frozen_files();
  const RunRecord original = open_record(folder);
  Plan plan = std::move(*load_plan(folder));
  plan.select(invocation.values("only"));
  plan.inputs().check_pins(inputs);

  Manifest manifest = manifest_from(invocation, earlier.device);
  manifest.rules = earlier.rules;
  manifest.bundle = earlier.bundle;
  manifest.sanitize = earlier.sanitize && manifest.device.kind != DeviceChoice::Kind::cpu;
  const auto [rerun, outcome] = start_run(invocation, std::move(plan), manifest);

  int exit_code = exit_code_of(rerun, outcome);
  if (outcome.signal != 0) return print_run(invocation, rerun, exit_code);
  const Json reproduction = check_reproduction(original, rerun);
  if (exit_code == exit_ok && reproduction["reproduced"] == false) exit_code = exit_case_failed;
  print_run(invocation, rerun, exit_code, reproduction);
  if (!invocation.wants_json()) print("\n" + format_reproduction(reproduction));
  return exit_code;
}

}  // namespace

Subcommand reproduce_command() {
  return {"reproduce",
          "RUN",
          "rerun a run from its folder alone, and compare the results",
          {out_option,
           {"device", "D", "auto, cpu, gpu, gpu:N or all (default: the original's)"},
           only_option,
           {"inputs", "DIR", "where to look for large input files that have moved"}},
          reproduce_run};
}

}  // namespace gridrun
