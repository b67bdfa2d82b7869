#include <fmt/format.h>

#include "base/stop_signal.hpp"
#include "cli/submitting.hpp"
#include "report/reproduction.hpp"

namespace gridrun {
namespace {

int print_reproduction(const Invocation& invocation, const RunRecord& original,
                       const RunRecord& rerun, int exit_code) {
  if (stop_signal() != 0) return print_run(invocation, rerun, 128 + stop_signal());
  const Json reproduction = check_reproduction(original, rerun);
  if (exit_code == exit_ok && reproduction["reproduced"] == false) exit_code = exit_case_failed;
  print_run(invocation, rerun, exit_code, reproduction);
  if (!invocation.wants_json()) print("\n" + format_reproduction(reproduction));
  return exit_code;
}

// Placed and asked for as the original was.
int reproduce_on_cluster(const Invocation& invocation, const RunRecord& original, Plan& plan,
                         Manifest manifest) {
  const Manifest& earlier = original.folder().manifest;
  manifest.nodes = earlier.nodes;
  manifest.shards = std::min<std::size_t>(earlier.shards, plan.units());
  PreparedSubmission prepared = prepare_submission(
      invocation, plan, manifest,
      earlier.is_submitted() ? Submissions(original).options : SbatchOptions(plan.file().slurm));
  submit_and_wait(prepared);
  return print_reproduction(invocation, original, prepared.run.record(),
                            exit_code_of(prepared.run));
}

// Other times would lead a search to other points.
void keep_tried_points(const RunRecord& original, Plan& plan) {
  std::set<std::size_t> indices;
  for (const SearchKey& search : original.searches()) {
    for (const ResultKey& point : original.points_of(search)) indices.insert(point.index);
  }
  plan.keep_points(indices);
  if (plan.units() > 0) return;
  throw BadInput(
      "the run has only searches, and they have tried no point yet; 'gridrun resume' starts them");
}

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
  keep_tried_points(original, plan);
  plan.select(invocation.values("only"));
  plan.inputs().check_pins(inputs);

  Manifest manifest = manifest_from(invocation, earlier.device);
  manifest.rules = earlier.rules;
  manifest.bundle = earlier.bundle;
  manifest.sanitize = earlier.sanitize && manifest.device.kind != DeviceChoice::Kind::cpu;
  manifest.git = earlier.git;
  if (invocation.has("submit")) return reproduce_on_cluster(invocation, original, plan, manifest);
  if (invocation.has("nodes") || invocation.has("deadline") || !invocation.passed_through.empty()) {
    throw BadInput("--nodes, --deadline and sbatch's options need --submit");
  }
  const auto [rerun, outcome] = start_run(invocation, std::move(plan), manifest);
  return print_reproduction(invocation, original, rerun, exit_code_of(rerun, outcome));
}

}  // namespace

Subcommand reproduce_command() {
  return {"reproduce",
          "RUN",
          "rerun a run from its folder alone, and compare the results",
          {out_option,
           {"device", "D", "auto, cpu, gpu, gpu:N or all (default: the original's)"},
           only_option,
           {"inputs", "DIR", "where to look for large input files that have moved"},
           {"submit", "", "run it through Slurm, as the original was, and wait for it"},
           nodes_option,
           deadline_option},
          reproduce_run,
          "SBATCH OPTIONS"};
}

}  // namespace gridrun
