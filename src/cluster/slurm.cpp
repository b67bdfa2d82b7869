#include "cluster/slurm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/process.hpp"
#include "base/text.hpp"
#include "job/fields.hpp"

namespace gridrun {
namespace {

std::vector<std::string> on_cluster(const std::string& cluster,
                                    std::vector<std::string> arguments) {
  if (!cluster.empty()) arguments.insert(arguments.begin() + 1, "--clusters=" + cluster);
  return arguments;
}

// "gpu:a100:4(S:0-1),gpu:t4:2,scratch:100G" has 6.
unsigned gpus_in_gres(std::string_view gres) {
  unsigned gpus = 0;
  for (const std::string_view entry : split(gres, ',')) {
    const std::vector<std::string_view> parts = split(entry.substr(0, entry.find('(')), ':');
    if (parts.front() == "gpu") gpus += whole_number(parts.back()).value_or(1);
  }
  return gpus;
}

}  // namespace

std::optional<unsigned> whole_number(std::string_view text) {
  unsigned value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && stop == text.end() ? std::optional(value) : std::nullopt;
}

std::string_view word_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  text.remove_prefix(std::min(text.find_first_not_of(" ="), text.size()));
  return text.substr(0, text.find_first_of(" ,\n"));
}

std::vector<std::string> client_environment(std::vector<std::string> environment) {
  constexpr auto kept = words("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT",
                              "SLURM_SACK_SOCKET", "SLURM_UMASK");
  constexpr auto dropped = words("SLURM_", "SLURMD_", "SQUEUE_", "SCANCEL_", "SINFO_",
                                 "SBATCH_WAIT", "SBATCH_ARRAY_INX");
  std::erase_if(environment, [&](std::string_view setting) {
    const std::string_view name = setting.substr(0, setting.find('='));
    return std::ranges::count(kept, name) == 0 &&
           std::ranges::any_of(dropped, [&](auto prefix) { return name.starts_with(prefix); });
  });
  return environment;
}

std::string call_slurm(std::vector<std::string> arguments) {
  const std::string client = arguments.at(0);
  if (!find_program(client)) {
    throw MachineFailure(fmt::format("Slurm's '{}' is not in PATH on this machine", client));
  }
  const Captured answer = capture({.arguments = std::move(arguments),
                                   .environment = client_environment(current_environment())});
  if (answer.status == 0) return answer.output;
  const std::string message = fmt::format("{} ended with {}:\n{}", client,
                                          format_exit_status(answer.status), trim(answer.errors));
  constexpr auto silences =
      words("Unable to contact", "timed out", "Zero Bytes", "onnection", "configuration source");
  if (answer.status < 0 ||
      std::ranges::any_of(
          silences, [&](auto silence) { return message.find(silence) != std::string::npos; })) {
    throw SlurmUnreachable(message);
  }
  throw MachineFailure(message);
}

JobId parse_job_id(std::string_view output) {
  // A site's wrapper may print notices around it.
  for (const std::string_view line : split(output, '\n')) {
    const std::vector<std::string_view> parts = split(trim(line), ';');
    if (parts.size() > 2 || !whole_number(parts[0])) continue;
    return {std::string(parts[0]), std::string(parts.size() == 2 ? parts[1] : "")};
  }
  throw SlurmUnreachable(fmt::format("sbatch printed no job id, but '{}'", trim(output)));
}

std::string QueueEntry::id() const { return task ? fmt::format("{}_{}", job, *task) : job; }

bool QueueEntry::is_waiting() const {
  constexpr auto waiting = words("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED",
                                 "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT");
  return std::ranges::count(waiting, state) > 0;
}

std::vector<QueueEntry> list_queue(const std::set<unsigned>& users, const std::string& cluster) {
  // ASCII's record and unit separators, since a script's path may hold any printable one.
  const std::string listing =
      call_slurm(on_cluster(cluster, {"squeue", "--all", "--noheader", "--array",
                                      fmt::format("--user={}", fmt::join(users, ",")),
                                      "--format=\x1e%F\x1f%K\x1f%T\x1f%N\x1f%r\x1f%o"}));
  std::vector<QueueEntry> entries;
  for (const std::string_view record : split(listing, '\x1e')) {
    const std::vector<std::string_view> fields = split(record, '\x1f');
    if (fields.size() < 6) continue;
    entries.push_back({std::string(fields[0]), whole_number(fields[1]), std::string(fields[2]),
                       std::string(fields[3]), std::string(fields[4]),
                       std::string(trim(fields.back()))});
  }
  return entries;
}

void cancel_jobs(const std::set<std::string>& jobs, const std::string& cluster) {
  if (jobs.empty()) return;
  std::vector<std::string> arguments = {"scancel", "--quiet"};  // a job may have just ended
  arguments.insert(arguments.end(), jobs.begin(), jobs.end());
  call_slurm(on_cluster(cluster, arguments));
}

std::vector<ClusterNode> parse_nodes(std::string_view listing) {
  std::vector<ClusterNode> nodes;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() != 6) continue;
    nodes.push_back({std::string(fields[0]), std::string(split(fields[1], '*').front()),
                     fields[1].ends_with('*'), whole_number(fields[2]).value_or(1),
                     whole_number(fields[3]).value_or(0), gpus_in_gres(fields[4]),
                     std::string(fields[5])});
  }
  return nodes;
}

bool ClusterNode::is_out_of_service() const {
  return std::ranges::any_of(words("drain", "down", "fail", "inval", "future"),
                             [&](std::string_view start) { return state.starts_with(start); });
}

void deduct_reserved(std::string_view details, std::vector<ClusterNode>& nodes) {
  std::map<std::string_view, std::string_view> lines;
  for (const std::string_view line : split(details, '\n'))
    lines[word_after(line, "NodeName=")] = line;
  for (ClusterNode& node : nodes) {
    const auto number = [&](std::string_view label) {
      return whole_number(word_after(lines[node.name], label));
    };
    const unsigned cpus =
        number(" CoreSpecCount=").value_or(0) * number(" ThreadsPerCore=").value_or(1);
    node.cpus = number(" CPUEfctv=").value_or(node.cpus - std::min(cpus, node.cpus));
    node.memory_mib -= std::min(number(" MemSpecLimit=").value_or(0), node.memory_mib);
  }
}

ClusterLimits ask_cluster_limits(const std::string& cluster) {
  ClusterLimits limits;
  try {
    const std::string config = call_slurm(on_cluster(cluster, {"scontrol", "show", "config"}));
    limits.array_size = whole_number(word_after(config, "MaxArraySize")).value_or(1001);
    if (const auto tasks = whole_number(word_after(config, "max_array_tasks"))) {
      limits.array_size = std::min(limits.array_size, *tasks);
    }
    limits.nodes = parse_nodes(call_slurm(on_cluster(
        cluster, {"sinfo", "--all", "--noheader", "--Node", "--format=%N|%P|%c|%m|%G|%T"})));
    deduct_reserved(call_slurm(on_cluster(cluster, {"scontrol", "--oneliner", "show", "nodes"})),
                    limits.nodes);
  } catch (const MachineFailure&) {
    return limits;
  }
  return limits;
}

}  // namespace gridrun
