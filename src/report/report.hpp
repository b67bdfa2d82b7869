// The HTML, JUnit and CSV reports.
#pragma once

#include <memory>

#include "report/comparison.hpp"

namespace gridrun {

// The runs that a report is about.
class Report {
 public:
  using RecordOpener = RunRecord (*)(const RunFolder&);

  // In any order; a folder given twice counts once.
  Report(std::vector<RunFolder> folders, RecordOpener open);

  void compare_with(const RunRecord& baseline, std::optional<double> slower_limit);

  // The verdict is about this one.
  [[nodiscard]] const RunRecord& newest() const { return newest_; }
  // Of the newest run; null without a baseline.
  [[nodiscard]] const Comparison* comparison() const { return comparison_.get(); }
  [[nodiscard]] std::size_t run_count() const { return earlier_.size() + 1; }
  // Oldest first. The earlier ones are read one at a time, since a history may be long.
  void for_each_run(const std::function<void(const RunRecord&)>& visit) const;

  // The newest run's, with the comparison's if that is worse.
  [[nodiscard]] RunVerdict verdict() const;

 private:
  RecordOpener open_;
  std::vector<RunFolder> earlier_;
  RunRecord newest_;
  std::unique_ptr<Comparison> comparison_;
};

std::string format_html(const Report& report);
std::string format_junit(const Report& report);
std::string format_csv(const Report& report);

}  // namespace gridrun
