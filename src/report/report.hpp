#pragma once

#include <memory>

#include "report/comparison.hpp"

namespace gridrun {

// The runs that a report is about.
class Report {
 public:
  // In any order; a folder given twice counts once.
  explicit Report(std::vector<RunFolder> folders);

  void compare_with(const RunRecord& baseline, std::optional<double> slower_limit);

  // The verdict is about this one.
  [[nodiscard]] const RunRecord& newest() const { return newest_; }
  // Of the newest run; null without a baseline.
  [[nodiscard]] const Comparison* comparison() const { return comparison_.get(); }
  [[nodiscard]] std::size_t run_count() const { return earlier_.size() + 1; }
  // Oldest first. The earlier ones are read one at a time, since a history may be long.
  void for_each_run(const std::function<void(const RunRecord&)>& visit) const;

  // passed, slower, failed, incomplete or running
  [[nodiscard]] std::string_view verdict() const;

 private:
  std::vector<RunFolder> earlier_;
  RunRecord newest_;
  std::unique_ptr<Comparison> comparison_;
};

// passed, failed, incomplete or running
std::string_view verdict_of(const RunRecord& record);

std::string format_html(const Report& report);
std::string format_junit(const Report& report);
std::string format_csv(const Report& report);

}  // namespace gridrun
