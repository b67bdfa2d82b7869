#include "cluster/batch_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"
#include "cluster/host_list.hpp"
#include "job/fields.hpp"

namespace gridrun {
namespace {

// Stopping takes about a second, and Slurm sends the warning up to a minute early.
constexpr std::string_view time_limit_warning = "B:USR1@20";

// `exec`, since Slurm's signals may reach the batch process alone.
constexpr std::string_view script_pattern = R"(#!/bin/sh
run={}
echo "job $SLURM_JOB_ID on $SLURMD_NODENAME, CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES" >&2
# NFS may deny for a minute that a new file exists.
tries=0
while [ ! -e "$run/journal/manifest.json" ] && [ $((tries += 1)) -le 90 ]; do sleep 1; done
exec {} work "$run" {}
)";

std::string script_prefix(const Manifest& manifest) {
  return fmt::format("gridrun-{}-", ClusterRequest::of(manifest).run_id);
}

// Slurm expands '%' in the whole path, unless it holds a backslash: then it only unescapes.
std::string log_pattern(const Path& folder, std::string_view name, std::string_view plain_name) {
  const char special = folder.native().find('\\') == std::string::npos ? '%' : '\\';
  std::string pattern;
  for (const char c : folder.native()) pattern.append(c == special ? 2 : 1, c);
  return fmt::format("{}/{}.log", pattern, special == '%' ? name : plain_name);
}

// `label` is the first shard, "merge" or "deadline".
BatchJob job_running(const RunFolder& run, const SubmitRequest& order, const std::string& label,
                     std::string_view log_name, const std::string& work_options) {
  const Path folder = std::filesystem::canonical(run.path);
  const std::string stem = fmt::format("{}{}-{}", script_prefix(run.manifest), order.id, label);
  return {.options = SbatchOptions({{"job-name", run.manifest.name},
                                    {"chdir", folder.native()},
                                    {"output", log_pattern(folder / "slurm", log_name, stem)},
                                    {"open-mode", "append"}}),
          .script_file = folder / "slurm" / (stem + ".sh"),
          .script = fmt::format(script_pattern, shell_quoted(folder.native()),
                                shell_quoted(own_executable().native()), work_options)};
}

std::uint64_t record_mib_of(const Manifest& manifest) {
  constexpr std::uint64_t gpus_of_a_node = 8;
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  return record_memory_mib(manifest.cases * std::max<std::size_t>(manifest.nodes.size(), 1) *
                           (each_gpu ? gpus_of_a_node : 1));
}

// The plan's needs, cut to what the best of `nodes` has. A case too large for it then fails alone.
void ask_for_resources(const Manifest& manifest, unsigned gpus, std::span<const ClusterNode> nodes,
                       SbatchOptions& options) {
  const TaskNeeds needs = ClusterRequest::of(manifest).needs;
  const unsigned lanes = manifest.device.kind == DeviceChoice::Kind::all ? gpus : 1;
  unsigned cpus = needs.cpus * lanes;
  std::uint64_t memory = (needs.memory_mib * lanes) + record_mib_of(manifest);
  unsigned most_cpus = 0;
  unsigned most_memory = 0;
  for (const ClusterNode& node : nodes) {
    if (node.gpus < gpus) continue;
    // More than its GPUs' share would leave the node's other GPUs without cores.
    const unsigned share = gpus == 0 ? node.cpus : std::max(1U, node.cpus * gpus / node.gpus);
    most_cpus = std::max(most_cpus, share);
    most_memory = std::max(most_memory, node.memory_mib);
  }
  if (most_cpus > 0) cpus = std::min(cpus, most_cpus);
  if (most_memory > 0) memory = std::min<std::uint64_t>(memory, most_memory);
  if (gpus > 0) options.set({"gres", fmt::format("gpu:{}", gpus)});
  options.set({"cpus-per-task", std::to_string(cpus)});
  // Nodes have 1 MiB where the site does not count memory.
  if (memory > 1) options.set({"mem", fmt::format("{}M", memory)});
}

std::vector<ClusterNode> nodes_in_partition(const ClusterLimits& limits,
                                            const SubmitRequest& order) {
  const char* const inherited = std::getenv("SBATCH_PARTITION");
  std::string partitions = order.options.value("partition");
  if (partitions.empty() && inherited) partitions = inherited;
  const std::vector<std::string_view> names = split(partitions, ',');
  std::vector<ClusterNode> nodes;
  std::ranges::copy_if(limits.nodes, std::back_inserter(nodes), [&](const ClusterNode& node) {
    return partitions.empty() ? node.in_default_partition
                              : std::ranges::count(names, node.partition) > 0;
  });
  return nodes;
}

unsigned gpus_for(const DeviceChoice& device) {
  return device.kind == DeviceChoice::Kind::cpu ? 0 : device.index + 1;
}

void place_on_node(const Manifest& manifest, const std::string& name, const ClusterLimits& limits,
                   std::span<const ClusterNode> usual_nodes, SbatchOptions& options) {
  options.set({"nodelist", name});
  const auto node = std::ranges::find(limits.nodes, name, &ClusterNode::name);
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  if (node == limits.nodes.end()) {
    if (each_gpu) options.set({"exclusive", std::nullopt});  // which grants all its GPUs
    ask_for_resources(manifest, gpus_for(manifest.device), {}, options);
    return;
  }
  if (std::ranges::count(usual_nodes, name, &ClusterNode::name) == 0) {
    options.set({"partition", node->partition});
  }
  ask_for_resources(manifest, each_gpu ? std::max(node->gpus, 1U) : gpus_for(manifest.device),
                    {&*node, 1}, options);
}

BatchJob job_for_shards(const RunFolder& run, const SubmitRequest& order, unsigned first,
                        bool is_array) {
  const std::string shard =
      is_array ? fmt::format("$(({} + SLURM_ARRAY_TASK_ID))", first) : std::to_string(first);
  std::string work =
      fmt::format(R"(--shard "{}/{}" --submission {})", shard, run.manifest.shards, order.id);
  if (order.rerun_round > 0) work += fmt::format(" --round {}", order.rerun_round);
  BatchJob job = job_running(run, order, std::to_string(first), is_array ? "%A_%a" : "%j", work);
  if (is_array) job.first_shard = first;
  job.options.set({"requeue", std::nullopt});
  job.options.set({"signal", std::string(time_limit_warning)});
  return job;
}

BatchJob clerical_job(const RunFolder& run, const SubmitRequest& order, const std::string& label,
                      const std::string& work_options) {
  // Who pays and where it may run, but not what the shards need.
  constexpr auto inherited =
      words("account", "clusters", "comment", "export", "partition", "qos", "reservation", "wckey");
  BatchJob job = job_running(run, order, label, "%j-" + label, work_options);
  job.options.override_with(
      SbatchOptions({{"job-name", run.manifest.name + "-" + label},
                     {"mem", fmt::format("{}M", 128 + record_mib_of(run.manifest))},
                     {"time", "10"},
                     {"time-min", "4"}}));
  job.options.override_with(order.options.only(inherited));
  return job;
}

}  // namespace

std::vector<std::string> BatchJob::command() const {
  std::vector<std::string> words = options.arguments();
  words.insert(words.begin(), "sbatch");
  words.insert(words.end(), {"--parsable", script_file.native()});
  return words;
}

void BatchJob::write_script() const {
  make_folders(script_file.parent_path());
  replace_file(script_file, script);
}

std::vector<BatchJob> shard_jobs(const RunFolder& run, const SubmitRequest& order,
                                 const ClusterLimits& limits) {
  const Manifest& manifest = run.manifest;
  const bool is_array = manifest.nodes.empty() && limits.array_size > 0;
  const unsigned span = is_array ? limits.array_size : 1;
  std::map<unsigned, std::vector<unsigned>> groups;
  for (const unsigned shard : order.shards) groups[shard / span * span].push_back(shard);

  const std::vector<ClusterNode> nodes = nodes_in_partition(limits, order);
  std::vector<BatchJob> jobs;
  for (const auto& [first, shards] : groups) {
    BatchJob& job = jobs.emplace_back(job_for_shards(run, order, first, is_array));
    job.shards = shards;
    if (manifest.nodes.empty()) {
      ask_for_resources(manifest, gpus_for(manifest.device), nodes, job.options);
    } else {
      place_on_node(manifest, manifest.nodes[first], limits, nodes, job.options);
    }
    job.options.override_with(order.options);
    if (manifest.device.kind == DeviceChoice::Kind::all && first < manifest.gpus_of_node.size() &&
        manifest.gpus_of_node[first] > 0) {
      job.options.ask_for_gpus(manifest.gpus_of_node[first]);
    }
    job.options.remove("array");
    if (!is_array) continue;
    std::vector<unsigned> tasks = shards;
    for (unsigned& task : tasks) task -= first;
    job.options.set({"array", format_ranges(tasks) + order.options.value("array")});
  }
  return jobs;
}

BatchJob merge_job(const RunFolder& run, const SubmitRequest& order,
                   const std::set<std::string>& after) {
  BatchJob job = clerical_job(run, order, "merge", "--merge");
  job.options.set({"dependency", fmt::format("afterany:{}", fmt::join(after, ":"))});
  return job;
}

// sbatch's own --deadline would also cut short the jobs that did start.
BatchJob deadline_job(const RunFolder& run, const SubmitRequest& order) {
  BatchJob job = clerical_job(run, order, "deadline", "--merge --submission " + order.id);
  job.options.set(
      {"begin", fmt::format("now+{}", ClusterRequest::of(run.manifest).deadline_seconds)});
  return job;
}

std::vector<RunJob> jobs_of_run(const Manifest& manifest, const std::vector<QueueEntry>& queue) {
  const std::string prefix = "/" + script_prefix(manifest);
  std::vector<RunJob> jobs;
  for (const QueueEntry& entry : queue) {
    const std::size_t at = entry.script.rfind(prefix);
    if (at == std::string::npos) continue;
    const std::string_view stem = split(std::string_view(entry.script).substr(at), '.').front();
    std::optional<unsigned> shard = whole_number(split(stem, '-').back());
    if (shard) *shard += entry.task.value_or(0);
    if (!shard || *shard < manifest.shards) {
      jobs.push_back({entry, shard, stem.ends_with("-deadline")});
    }
  }
  return jobs;
}

}  // namespace gridrun
