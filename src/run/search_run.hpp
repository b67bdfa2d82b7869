// One search on one device: its points, then its finals. All that it knows is in the run's record,
// so it goes on after a kill as it would have.
#pragma once

#include <deque>

#include "job/plan.hpp"
#include "record/run_record.hpp"
#include "run/finals.hpp"
#include "run/task.hpp"
#include "tune/search.hpp"

namespace gridrun {

class SearchRun {
 public:
  // `reruns` are points that it has tried, and that are to be run again first.
  SearchRun(const RunRecord& record, const Plan& plan, const SearchKey& key,
            std::deque<Task> reruns);

  [[nodiscard]] const SearchKey& key() const { return key_; }
  [[nodiscard]] std::span<const Visit> visits() const { return visits_; }

  // The tasks that are known by now, in order. None once the search is over.
  std::vector<Task> upcoming();
  // Takes the result of the first of them, and adds what only the search knows.
  void complete(const Task& task, double seconds, CaseResult& result);

 private:
  void add_to_totals(const Visit& visit);
  void choose_points();
  [[nodiscard]] bool is_out_of_time() const;

  SearchKey key_;
  std::size_t first_index_;
  const Tuning& tuning_;
  Search search_;
  std::deque<Task> reruns_;
  std::vector<Visit> visits_;
  std::vector<Trial> trials_;  // one for each visit, and then the points that are chosen already
  double seconds_ = 0;
  double best_ms_ = HUGE_VAL;
};

}  // namespace gridrun
