#include "record/manifest.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/error.hpp"
#include "case/case_list.hpp"
#include "record/json_fields.hpp"

namespace gridrun {

Json to_json(const Manifest& manifest) {
  return {{"format", manifest.format},
          {"rules", manifest.rules},
          {"id", manifest.id},
          {"name", manifest.name},
          {"created", manifest.created},
          {"command", manifest.command},
          {"device", to_string(manifest.device)},
          {"fail_fast", manifest.fail_fast},
          {"sanitize", manifest.sanitize},
          {"bundle", manifest.bundle},
          {"cases", manifest.cases},
          {"searches", manifest.searches},
          {"case_ids", manifest.case_ids},
          {"selection", manifest.selection},
          {"digests", manifest.digests},
          {"shards", manifest.shards},
          {"shard_of_case", manifest.shard_of_case},
          {"nodes", manifest.nodes},
          {"cluster", manifest.cluster},
          {"node_gpus", or_null(manifest.node_needs.gpus)},
          {"node_model", or_null(manifest.node_needs.model)},
          {"gpus_of_node", manifest.gpus_of_node},
          {"passed_over", manifest.passed_over},
          {"git", manifest.git}};
}

Manifest parse_manifest(const Json& json) {
  Manifest manifest{.format = json.at("format"),
                    .rules = json.value("rules", 1),
                    .id = json.value("id", ""),
                    .name = json.at("name"),
                    .created = json.at("created"),
                    .command = json.at("command"),
                    .device = parse_device_choice(json.at("device").get<std::string>()),
                    .fail_fast = json.at("fail_fast"),
                    .sanitize = json.at("sanitize"),
                    .bundle = json.at("bundle"),
                    .cases = json.at("cases"),
                    .case_ids = json.value("case_ids", ""),
                    .selection = json.at("selection"),
                    .digests = json.at("digests"),
                    .shards = json.at("shards"),
                    .shard_of_case = json.at("shard_of_case"),
                    .nodes = json.at("nodes"),
                    .cluster = json.at("cluster")};
  read_field(json, "searches", manifest.searches);
  read_field(json, "node_gpus", manifest.node_needs.gpus);
  read_field(json, "node_model", manifest.node_needs.model);
  read_field(json, "gpus_of_node", manifest.gpus_of_node);
  read_field(json, "passed_over", manifest.passed_over);
  manifest.git = json.value("git", Json());
  const std::size_t units = manifest.cases + manifest.searches;
  const bool split = manifest.shard_of_case.size() == units && manifest.nodes.empty();
  const bool whole = manifest.shard_of_case.empty() &&
                     manifest.shards == std::max<std::size_t>(manifest.nodes.size(), 1);
  if (units == 0 || manifest.cases > max_cases || manifest.searches > max_searches ||
      manifest.shards > max_cases || !(split || whole) ||
      std::ranges::any_of(manifest.shard_of_case,
                          [&](unsigned shard) { return shard >= manifest.shards; })) {
    throw BadInput("its cases and shards do not add up");
  }
  // A node's name becomes part of an output's path.
  if (std::ranges::any_of(manifest.nodes, [](const std::string& node) {
        return node.find('/') != std::string::npos;
      })) {
    throw BadInput("a node's name has a '/'");
  }
  return manifest;
}

std::string timestamp_now() {
  using namespace std::chrono;
  const system_clock::time_point now = system_clock::now();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(system_clock::to_time_t(now)),
                     duration_cast<milliseconds>(now.time_since_epoch()).count() % 1000);
}

}  // namespace gridrun
