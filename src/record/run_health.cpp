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

class NodeGatherer {
 public:
  explicit NodeGatherer(const Manifest& manifest)
      : manifest_(manifest), node_of_shard_(manifest.shards), last_of_shard_(manifest.shards) {
    for (std::size_t i = 0; i < manifest.nodes.size(); ++i) {
      node_of_shard_[i] = &node_named(manifest.nodes[i]);
      if (i >= manifest.gpus_of_node.size()) continue;
      std::optional<std::uint64_t>& gpus = node_of_shard_[i]->needs.gpus;
      gpus = std::max<std::uint64_t>(gpus.value_or(0), manifest.gpus_of_node[i]);
    }
  }

  void add(const Attempt& attempt) {
    const unsigned shard = attempt.shard().value_or(manifest_.shards);
    if (shard >= manifest_.shards) return;
    if (!is_fleet()) node_of_shard_[shard] = &node_named(attempt.header["host"]);
    const Attempt* const earlier = std::exchange(last_of_shard_[shard], &attempt);
    if (is_fleet() && earlier && was_restarted(*earlier, attempt)) {
      node_of_shard_[shard]->causes.push_back(died_cause());
    }
    add_attempt(attempt, *node_of_shard_[shard]);
  }

  // After all attempts, and in the order of the cases.
  void add(const CaseResult& result) {
    const auto node = nodes_.find(is_fleet() ? manifest_.nodes[result.key.shard] : result.host);
    GpuWork* const work = node == nodes_.end() ? nullptr : work_on(node->second, result.uuid());
    std::optional<HardwareResult> kept = hardware_result(result);
    if (kept && work) work->results.push_back(*std::move(kept));
  }

  void add_gaps(std::span<const Counts> by_shard) {
    for (std::size_t shard = 0; shard < by_shard.size(); ++shard) {
      const Counts& counts = by_shard[shard];
      if (!counts.has_work_left() || !node_of_shard_[shard]) continue;
      node_of_shard_[shard]->causes.push_back(
          cause_of_gaps(counts.not_run + counts.open_searches, last_of_shard_[shard], is_fleet()));
    }
  }

  [[nodiscard]] std::vector<NodeHealth> verdicts() const {
    std::vector<NodeHealth> all;
    for (const auto& [name, evidence] : nodes_) {
      NodeHealth node = judge_node(evidence);
      if (manifest_.checks_nodes() || node.verdict() != HealthVerdict::healthy)
        all.push_back(std::move(node));
    }
    return all;
  }

 private:
  [[nodiscard]] bool is_fleet() const { return !manifest_.nodes.empty(); }

  NodeEvidence& node_named(const std::string& name) {
    using enum NodeEvidence::Scope;
    const NodeEvidence blank{name, manifest_.checks_nodes() ? active : damage,
                             manifest_.device.kind != DeviceChoice::Kind::cpu,
                             manifest_.node_needs};
    return nodes_.try_emplace(name, blank).first->second;
  }

  const Manifest& manifest_;
  std::map<std::string, NodeEvidence> nodes_;
  std::vector<NodeEvidence*> node_of_shard_;
  std::vector<const Attempt*> last_of_shard_;
};

}  // namespace

std::vector<NodeHealth> RunRecord::judge_nodes() const {
  NodeGatherer nodes(folder_.manifest);
  for (const Attempt& attempt : attempts_) nodes.add(attempt);
  if (!folder_.manifest.checks_nodes()) return nodes.verdicts();
  for_each_decoded(
      [&](const CaseResult& result) { nodes.add(result); },
      [](const ResultLine& line) { return line.status != Status::passed || line.may_be_timed(); },
      0);
  nodes.add_gaps(counts_by_shard());
  return nodes.verdicts();
}

const std::vector<NodeHealth>& RunRecord::health() const {
  if (!health_) health_ = judge_nodes();
  return *health_;
}

}  // namespace gridrun
