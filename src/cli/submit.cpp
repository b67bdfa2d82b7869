#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/git.hpp"
#include "base/text.hpp"
#include "cli/submitting.hpp"
#include "cluster/deadline.hpp"
#include "cluster/fleet.hpp"
#include "cluster/host_list.hpp"
#include "run/freeze.hpp"

namespace gridrun {
namespace {

void read_placement(const Invocation& invocation, Manifest& manifest) {
  const std::optional<std::string> shards = invocation.value("shards");
  const std::optional<std::string> nodes = invocation.value("nodes");
  if (shards && nodes) {
    throw BadInput("--shards splits a run and --nodes repeats it on each node: give one of them");
  }
  DeviceChoice& device = manifest.device;
  if (device.kind == DeviceChoice::Kind::automatic) device.kind = DeviceChoice::Kind::gpu;
  if (nodes) manifest.nodes = expand_host_list(*nodes);
  if (!manifest.nodes.empty()) {
    manifest.shards = manifest.nodes.size();
    if (device.kind == DeviceChoice::Kind::gpu) device = {DeviceChoice::Kind::all};
  } else if (shards) {
    manifest.shards = whole_number(*shards).value_or(0);
    if (manifest.shards == 0 || manifest.shards > max_cases) {
      throw BadInput(fmt::format("--shards needs a whole number from 1 to {}, not '{}'", max_cases,
                                 shortened(*shards, 60)));
    }
  }
}

SbatchOptions users_options(const Invocation& invocation, SbatchOptions options, bool is_fleet) {
  const char* const clusters = std::getenv("SBATCH_CLUSTERS");
  if (clusters && *clusters != '\0' && !options.has("clusters"))
    options.set({"clusters", clusters});
  options.override_with(SbatchOptions::parse(invocation.passed_through));
  options.require_none_reserved(is_fleet);
  return options;
}

std::string shell_line(std::vector<std::string> words) {
  for (std::string& word : words) word = shell_quoted(word);
  return fmt::format("{}", fmt::join(words, " "));
}

int print_dry_run(const Invocation& invocation, const SubmittedRun& run, const SubmitRequest& order,
                  const ClusterLimits& limits) {
  const RunFolder& folder = run.record().folder();
  run.record().write_summary();
  Json jobs = Json::array();
  std::string text;
  for (const BatchJob& job : shard_jobs(folder, order, limits)) {
    job.write_script();
    jobs.push_back({{"shards", job.shards}, {"command", job.command()}, {"script", job.script}});
    text += fmt::format("{}\n\n{}\n", shell_line(job.command()), job.script);
  }
  if (invocation.wants_json()) {
    print_json({{"folder", folder.path.native()},
                {"shards", folder.manifest.shards},
                {"batch_jobs", jobs},
                {"exit_code", exit_ok}});
  } else {
    print(
        printable_lines(fmt::format("{}run: {} (pending)\nto submit it: gridrun resume {}\n", text,
                                    folder.path.native(), shell_quoted(folder.path.native()))));
  }
  return exit_ok;
}

int submit_job_file(const Invocation& invocation) {
  if (invocation.has("dry-run") && invocation.has("wait")) {
    throw BadInput("--dry-run submits nothing, so there is nothing to --wait for");
  }
  Plan plan = plan_from(invocation);
  Manifest manifest = manifest_from(invocation, plan.file().device);
  manifest.git = git_state_of(plan.file().path);
  auto [run, order, limits] =
      prepare_submission(invocation, plan, manifest, SbatchOptions(plan.file().slurm));
  if (invocation.has("dry-run")) return print_dry_run(invocation, run, order, limits);
  return submit_with_progress(invocation, run, order, limits);
}

}  // namespace

PreparedSubmission prepare_submission(const Invocation& invocation, Plan& plan, Manifest manifest,
                                      const SbatchOptions& options) {
  read_placement(invocation, manifest);
  SubmitRequest order{.options = users_options(invocation, options, !manifest.nodes.empty())};
  const std::optional<std::string> deadline = invocation.value("deadline");
  const unsigned deadline_seconds = deadline ? parse_deadline(*deadline) : 0;
  const std::optional<Path> out = out_folder(invocation);

  Workload workload(plan, manifest.device);
  const Preflight preflight =
      preflight_with_notes(plan, manifest.device, std::bind_front(&Workload::add, &workload));
  require_compiled(preflight);
  const std::size_t copies = std::max<std::size_t>(manifest.nodes.size(), 1);
  require_disk_space(out.value_or("runs"), saturating_multiply(preflight.disk_bytes, copies));
  const ClusterLimits limits = ask_cluster_limits(order.options.value("clusters"));
  settle_fleet(limits, manifest);

  if (manifest.nodes.empty()) {
    manifest.shard_of_case = balance_shards(workload.seconds(), manifest.shards);
  }
  manifest.cluster = ClusterRequest{random_token(), workload.needs(!preflight.nvcc.empty()),
                                    order.options, deadline_seconds}
                         .json();
  SubmittedRun run(freeze_run(plan, preflight.sources, manifest, out));
  for (const ShardStatus& status : run.shards()) order.shards.push_back(status.shard);
  return {std::move(run), order, limits};
}

Subcommand submit_command() {
  std::vector<Option> options = run_options();
  options.insert(
      options.end(),
      {{"shards", "N", "split the cases over N array tasks (default: 1)"},
       nodes_option,
       deadline_option,
       wait_option,
       {"dry-run", "", "freeze the run, and print the command and script without submitting"}});
  return {"submit", "FILE",          "run a job file on a Slurm cluster",
          options,  submit_job_file, "SBATCH OPTIONS"};
}

}  // namespace gridrun
