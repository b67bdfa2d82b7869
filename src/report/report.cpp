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

Report::Report(std::vector<RunFolder> folders, RecordOpener open)
    : open_(open), earlier_(distinct_by_age(std::move(folders))), newest_(open(earlier_.back())) {
  earlier_.pop_back();
}

void Report::compare_with(const RunRecord& baseline, std::optional<double> slower_limit) {
  comparison_ = std::make_unique<Comparison>(baseline, newest_, slower_limit);
}

void Report::for_each_run(const std::function<void(const RunRecord&)>& visit) const {
  for (const RunFolder& folder : earlier_) visit(open_(folder));
  visit(newest_);
}

RunVerdict Report::verdict() const {
  const RunVerdict own = newest_.verdict();
  return comparison_ ? std::max(own, comparison_->verdict()) : own;
}

}  // namespace gridrun
