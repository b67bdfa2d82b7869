// RunRecord::health(): gathers each node's evidence from the journals.
#include <fmt/format.h>

#include "health/node_rules.hpp"
#include "record/health_json.hpp"
#include "record/json_fields.hpp"
#include "record/measurement_json.hpp"
#include "record/run_record.hpp"

namespace gridrun {
namespace {

GpuWork* work_on(NodeEvidence& node, const std::string& uuid) {
  const auto found = std::ranges::find(node.gpus, uuid,
                                       [](const GpuWork& work) { return work.info.identity.uuid; });
  return found == node.gpus.end() ? nullptr : &*found;
}

void add_attempt(const Attempt& attempt, NodeEvidence& node) {
  for (const Json& worker : attempt.devices) {
    DeviceInfo info{.architecture = 0};
    read_field(worker, "device", info.identity);
    if (info.identity.uuid.empty() || work_on(node, info.identity.uuid)) continue;
    read_field(worker, "architecture", info.architecture);
    read_field(worker, "multiprocessors", info.multiprocessors);
    read_field(worker, "clock_mhz", info.clock_mhz);
    read_field(worker, "memory_gb_per_s", info.memory_gb_per_s);
    node.gpus.push_back({info});
  }
  for (const Json& event : attempt.events) {
    if (const Json* const watch = find_field(event, "watch")) node.watches.push_back(*watch);
  }
}

// By Slurm, after the node died: a task that gridrun requeues has ended its journal first.
bool was_restarted(const Attempt& earlier, const Attempt& later) {
  const Json command = earlier.header.value("command", Json::array());
  return earlier.end.is_null() && command == later.header.value("command", Json()) &&
         std::ranges::count(command.get_ref<const Json::array_t&>(), Json("--submission")) > 0;
}

Cause died_cause() {
  return {HealthVerdict::failed, "died", "it died during the check, or its task was killed",
          "drain the node, and read its system log"};
}

Cause cause_of_gaps(std::size_t cases, const Attempt* last, bool is_fleet) {
  if (!last) {
    return {HealthVerdict::unknown, "no_report", "it never reported",
            "see whether the node is down, drained or busy"};
  }
  if (is_fleet && last->end.is_null() && !last->is_running()) return died_cause();
  const std::string why = last->end.is_null() ? "" : last->end["message"].get<std::string>();
  if (why.find("did not answer for") != std::string::npos) {
    return {HealthVerdict::failed, "driver", why, action::reboot};
  }
  return {HealthVerdict::unknown, "not_checked",
          fmt::format("{} did not run{}{}", counted(cases, "case"), why.empty() ? "" : ": ", why),
          action::again};
}

}  // namespace

std::vector<NodeHealth> RunRecord::judge_nodes() const {
  const Manifest& manifest = folder_.manifest;
  const bool is_check = manifest.checks_nodes();
  std::map<std::string, NodeEvidence> nodes;
  std::vector<NodeEvidence*> node_of_shard(manifest.shards);
  std::vector<const Attempt*> last_of_shard(manifest.shards);
  const auto node_named = [&](const std::string& name) {
    const auto scope = is_check ? NodeEvidence::Scope::active : NodeEvidence::Scope::damage;
    const bool uses_gpus = manifest.device.kind != DeviceChoice::Kind::cpu;
    return &nodes.try_emplace(name, NodeEvidence{name, scope, uses_gpus, manifest.node_needs})
                .first->second;
  };
  for (std::size_t i = 0; i < manifest.nodes.size(); ++i) {
    node_of_shard[i] = node_named(manifest.nodes[i]);
    std::optional<std::uint64_t>& gpus = node_of_shard[i]->needs.gpus;
    if (i < manifest.gpus_of_node.size()) {
      gpus = std::max<std::uint64_t>(gpus.value_or(0), manifest.gpus_of_node[i]);
    }
  }
  for (const Attempt& attempt : attempts_) {
    const unsigned shard = attempt.shard().value_or(manifest.shards);
    if (shard >= manifest.shards) continue;
    if (manifest.nodes.empty()) node_of_shard[shard] = node_named(attempt.header["host"]);
    const Attempt* const earlier = std::exchange(last_of_shard[shard], &attempt);
    if (!manifest.nodes.empty() && earlier && was_restarted(*earlier, attempt)) {
      node_of_shard[shard]->causes.push_back(died_cause());
    }
    add_attempt(attempt, *node_of_shard[shard]);
  }
  for (const auto& [key, held] : results_) {
    if (!is_check) break;
    const ResultLine line = read(key);
    if (held.status == Status::passed && !line.may_be_timed()) continue;
    const CaseResult result = line.decode();
    NodeEvidence& node = manifest.nodes.empty() && nodes.contains(result.host)
                             ? nodes[result.host]
                             : *node_of_shard[key.shard];
    GpuWork* const work = work_on(node, result.uuid());
    if (auto kept = hardware_result(result); kept && work)
      work->results.push_back(*std::move(kept));
  }
  const std::vector<Counts> counts = is_check ? counts_by_shard() : std::vector<Counts>();
  for (std::size_t shard = 0; shard < counts.size(); ++shard) {
    if (counts[shard].not_run == 0 || !node_of_shard[shard]) continue;
    node_of_shard[shard]->causes.push_back(
        cause_of_gaps(counts[shard].not_run, last_of_shard[shard], !manifest.nodes.empty()));
  }
  std::vector<NodeHealth> verdicts;
  for (const auto& [name, evidence] : nodes) {
    NodeHealth node = judge_node(evidence);
    if (is_check || node.verdict() != HealthVerdict::healthy) verdicts.push_back(std::move(node));
  }
  return verdicts;
}

const std::vector<NodeHealth>& RunRecord::health() const {
  if (!health_) health_ = judge_nodes();
  return *health_;
}

}  // namespace gridrun
