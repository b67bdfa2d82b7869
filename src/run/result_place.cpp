#include "run/result_place.hpp"

#include <fmt/format.h>

#include "base/host.hpp"

namespace gridrun {

CaseResult blank_result(const RunFolder& run, const Plan& plan, const ResultKey& key,
                        unsigned round) {
  static const std::string host = host_name();
  const std::vector<std::string>& nodes = run.manifest.nodes;
  return {.name = plan.name(key.index),
          .key = key,
          .round = round,
          .host = host,
          .node = nodes.empty() ? "" : nodes[key.shard]};
}

Path case_folder(const RunFolder& run, const Plan& plan, const ResultKey& key) {
  const Manifest& manifest = run.manifest;
  const Path folder = run.path / "outputs" / plan.folder_name(key.index);
  const bool each_gpu = manifest.device.kind == DeviceChoice::Kind::all;
  const std::string device = each_gpu ? fmt::format("gpu{}", key.slot) : to_string(manifest.device);
  if (!manifest.nodes.empty()) {
    return folder / fmt::format("{}-{}", manifest.nodes[key.shard], device);
  }
  return each_gpu ? folder / device : folder;
}

}  // namespace gridrun
