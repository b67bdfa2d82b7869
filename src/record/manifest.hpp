// journal/manifest.json.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "case/case.hpp"
#include "case/device_choice.hpp"
#include "case/gpu_state.hpp"

namespace gridrun {

// The formats that this version reads. A format is new only if earlier versions would misread it.
constexpr int oldest_run_format = 1;
constexpr int newest_run_format = 1;

// How a run was started. It is written once, last of the frozen files, and never changes.
struct Manifest {
  int format = oldest_run_format;
  // Which checks its cases are judged by. A run keeps them when it is resumed or reproduced.
  int rules = newest_rules;
  std::string id;  // in each of its journals; empty in a run of 0.1.0
  std::string name;
  std::string created;
  std::vector<std::string> command;
  DeviceChoice device;
  bool fail_fast = false;
  bool sanitize = false;
  bool bundle = false;
  std::size_t cases = 0;  // without the points of searches
  std::size_t searches = 0;
  std::string case_ids;  // CaseList::digest(); empty in a run of 0.1.0
  Json selection;        // Plan::selection()
  // The digest of jobs.yaml and of each file in inputs/, by its path in the run folder.
  std::map<std::string, std::string> digests;

  // A local run is one shard. A split run gives each case one; in a fleet run, shard i runs every
  // case on nodes[i].
  unsigned shards = 1;
  std::vector<unsigned> shard_of_case;  // by CaseList's units; empty unless split
  std::vector<std::string> nodes;
  Json cluster;  // what `submit` needs to submit it again; null for a local run
  NodeNeeds node_needs;
  std::vector<unsigned> gpus_of_node;  // as Slurm counts those of `nodes`, if known
  std::map<std::string, std::string>
      passed_over;  // nodes that were out of service, with their states
  Json git;         // see git_state_of()

  // Whether it is a check of whole nodes, so that their health is part of its verdict.
  [[nodiscard]] bool checks_nodes() const {
    return device.kind == DeviceChoice::Kind::all || !nodes.empty();
  }
  [[nodiscard]] bool is_submitted() const { return !cluster.is_null(); }
  [[nodiscard]] bool shard_has(unsigned shard, std::size_t unit) const {
    return shard_of_case.empty() || shard_of_case[unit] == shard;
  }
};

Json to_json(const Manifest& manifest);
// Throws BadInput, or Json::exception, for one that is not consistent.
Manifest parse_manifest(const Json& json);

// "2026-12-25T03:15:00.120Z", which sorts by time.
std::string timestamp_now();

}  // namespace gridrun
