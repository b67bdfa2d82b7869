#include "record/lacking_results.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"

namespace gridrun {

LackingResults::LackingResults(const Manifest& manifest, const CaseList& cases,
                               const std::vector<bool>& has_reported, Visitor visit)
    : manifest_(manifest), cases_(cases), visit_(std::move(visit)), has_reported_(has_reported) {}

CaseResult lacking_result(const Manifest& manifest, unsigned shard, bool has_reported) {
  const std::vector<std::string>& nodes = manifest.nodes;
  CaseResult result;
  if (!nodes.empty()) result.host = result.node = nodes[shard];
  if (manifest.is_submitted()) {
    result.why_not_run = (nodes.empty() ? fmt::format("shard {}", shard) : "node " + nodes[shard]) +
                         (has_reported ? " has not run it" : " never reported");
  }
  return result;
}

void LackingResults::add(const ResultKey& key) {
  constexpr std::size_t batch_size = 32768;
  if (!templates_.contains(key.shard))
    templates_.emplace(key.shard, lacking_result(manifest_, key.shard, has_reported_[key.shard]));
  batch_.push_back({{key}});
  if (batch_.size() == batch_size) flush();
}

void LackingResults::flush() {
  constexpr std::size_t lines_per_task = 256;
  parallel_for(ceil_div(batch_.size(), lines_per_task), [&](std::uint64_t task, unsigned) {
    const std::size_t end = std::min((task + 1) * lines_per_task, batch_.size());
    for (std::size_t i = task * lines_per_task; i < end; ++i) {
      const ResultKey key = batch_[i].key;
      batch_[i] = templates_.at(key.shard).encode(cases_.name(key.index), key);
    }
  });
  for (const ResultLine& result : batch_) visit_(result);
  batch_.clear();
}

}  // namespace gridrun
