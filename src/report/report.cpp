#include "report/report.hpp"

#include <algorithm>
#include <set>

namespace gridrun {
namespace {

std::vector<RunFolder> distinct_by_age(std::vector<RunFolder> folders) {
  std::set<Path> seen;
  std::erase_if(folders, [&](const RunFolder& folder) {
    return !seen.insert(std::filesystem::canonical(folder.path)).second;
  });
  std::multimap<std::string, const RunFolder*> by_age;
  for (const RunFolder& folder : folders) by_age.emplace(folder.manifest.created, &folder);
  std::vector<RunFolder> sorted;
  sorted.reserve(folders.size());
  for (const auto& [created, folder] : by_age) sorted.push_back(*folder);
  return sorted;
}

}  // namespace

Report::Report(std::vector<RunFolder> folders)
    : earlier_(distinct_by_age(std::move(folders))), newest_(earlier_.back()) {
  earlier_.pop_back();
}

void Report::compare_with(const RunRecord& baseline, std::optional<double> slower_limit) {
  comparison_ = std::make_unique<Comparison>(baseline, newest_, slower_limit);
}

void Report::for_each_run(const std::function<void(const RunRecord&)>& visit) const {
  for (const RunFolder& folder : earlier_) visit(RunRecord(folder));
  visit(newest_);
}

std::string_view Report::verdict() const {
  const std::string_view own = verdict_of(newest_);
  return comparison_ && own == "passed" ? name_of(comparison_->grade()) : own;
}

std::string_view verdict_of(const RunRecord& record) {
  const Counts counts = record.counts();
  if (counts.failed > 0) return "failed";
  if (counts.not_run == 0) return "passed";
  return record.state() == "running" ? "running" : "incomplete";
}

}  // namespace gridrun
