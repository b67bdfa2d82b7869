#include "cluster/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

std::vector<const ClusterNode*> nodes_named(const std::string& name, const ClusterLimits& limits) {
  const auto node = std::ranges::find(limits.nodes, name, &ClusterNode::name);
  if (node != limits.nodes.end()) return {&*node};
  std::vector<const ClusterNode*> members;
  std::set<std::string_view> known;
  for (const ClusterNode& candidate : limits.nodes) {
    if (candidate.partition == name) members.push_back(&candidate);
    known.insert({candidate.name, candidate.partition});
  }
  if (!members.empty()) return members;
  throw BadInput(fmt::format("--nodes: Slurm has no node '{}', and no such partition{}", name,
                             spelling_hint(name, std::vector(known.begin(), known.end()))));
}

}  // namespace

void settle_fleet(const ClusterLimits& limits, Manifest& manifest) {
  if (manifest.nodes.empty() || limits.nodes.empty()) return;
  std::set<std::string> taken;
  for (const std::string& name : std::exchange(manifest.nodes, {})) {
    for (const ClusterNode* const node : nodes_named(name, limits)) {
      if (!taken.insert(node->name).second) continue;
      if (node->is_out_of_service()) {
        manifest.passed_over[node->name] = node->state;
        continue;
      }
      manifest.nodes.push_back(node->name);
      manifest.gpus_of_node.push_back(node->gpus);
    }
  }
  if (manifest.nodes.empty()) throw MachineFailure("--nodes: every node is drained or down");
  manifest.shards = manifest.nodes.size();
}

}  // namespace gridrun
