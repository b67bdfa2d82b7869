#include "run/best_jobs.hpp"

#include <fmt/format.h>

#include "record/ranking.hpp"
#include "run/frozen_plan.hpp"

namespace gridrun {
namespace {

Job winning_job(const Plan& plan, const std::string& name, std::size_t index) {
  Node node = *plan.node(index);
  for (const char* const key : {"sweep", "where", "tune"}) node.erase(key);
  if (!node.find("timing")) node.set(make_scalar("timing"), make_scalar("auto"));
  Diagnostics none;
  return {name, make_node(node), Sweep(node, none)};
}

}  // namespace

void write_best_jobs(const RunRecord& record) {
  if (record.cases().searches().empty()) return;
  const RunFolder& run = record.folder();
  const std::shared_ptr<Plan> plan = load_plan(run);
  JobFile file = plan->file();
  file.name += "-best";
  file.jobs.clear();
  for (const Ranking& ranking : rank_searches(record)) {
    if (!ranking.has_winner) continue;
    const ResultKey& key = ranking.cases.front().key;
    std::string name = ranking.name.id;
    if (!run.manifest.nodes.empty()) name += " " + run.manifest.nodes[key.shard];
    if (record.slots(key.shard) > 1) name += fmt::format(" gpu:{}", key.slot);
    file.jobs.push_back(winning_job(*plan, name, key.index));
  }
  const Path path = run.path / "best.yaml";
  std::error_code absent;
  file.jobs.empty() ? void(std::filesystem::remove(path, absent))
                    : replace_file(path, write_job_file(file));
}

}  // namespace gridrun
