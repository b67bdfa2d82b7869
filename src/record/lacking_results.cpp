#include "record/lacking_results.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "record/run_record.hpp"

namespace gridrun {

LackingResults::LackingResults(const RunFolder& run, std::span<const Attempt> attempts,
                               Visitor visit)
    : run_(run), visit_(std::move(visit)), shard_reported_(run.manifest.shards) {
  for (const Attempt& attempt : attempts) {
    if (const std::optional<unsigned> shard = attempt.shard()) shard_reported_[*shard] = true;
  }
}

std::string LackingResults::common_fields(unsigned shard) const {
  const std::vector<std::string>& nodes = run_.manifest.nodes;
  Json blank = blank_result(*plan_, {});
  for (const char* const own : {"case", "job", "sweep", "index", "shard", "slot"}) blank.erase(own);
  if (run_.manifest.is_submitted()) {
    const std::string name =
        nodes.empty() ? fmt::format("shard {}", shard) : "node " + nodes[shard];
    blank["message"] = name + (shard_reported_[shard] ? " has not run it" : " never reported");
  }
  if (!nodes.empty()) blank.update({{"host", nodes[shard]}, {"node", nodes[shard]}});
  return to_text(blank).substr(1);
}

std::string LackingResults::line_for(const ResultKey& key) const {
  return fmt::format(R"({{"case":{},"job":{},"sweep":{},"index":{},"shard":{},"slot":{},{})",
                     to_text(plan_->id(key.index)), to_text(plan_->job(key.index).name),
                     to_text(plan_->sweep_values(key.index)), key.index, key.shard, key.slot,
                     common_fields_.at(key.shard));
}

void LackingResults::add(const ResultKey& key) {
  constexpr std::size_t batch_size = 32768;
  if (!plan_) plan_ = std::make_unique<Plan>(run_.load_plan());
  if (!common_fields_.contains(key.shard)) common_fields_[key.shard] = common_fields(key.shard);
  batch_.push_back({key});
  if (batch_.size() == batch_size) flush();
}

void LackingResults::flush() {
  constexpr std::size_t lines_per_task = 256;
  parallel_for(ceil_div(batch_.size(), lines_per_task), [&](std::uint64_t task, unsigned) {
    const std::size_t end = std::min((task + 1) * lines_per_task, batch_.size());
    for (std::size_t i = task * lines_per_task; i < end; ++i)
      batch_[i].line = line_for(batch_[i].key);
  });
  for (const Result& result : batch_) visit_(result);
  batch_.clear();
}

}  // namespace gridrun
