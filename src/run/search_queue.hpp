// Feeds one worker the searches of its shard, a case at a time, and has the next ones compiled
// meanwhile.
#pragma once

#include "run/background_builds.hpp"
#include "run/search_run.hpp"
#include "run/worker_queue.hpp"

namespace gridrun {

class SearchQueue {
 public:
  struct Listener {
    std::function<void(const ResultLine&)> result_revised;
    std::function<void(const SearchKey&, std::size_t cases)> search_ended;
  };

  // `plan` is the frozen one, so that what is compiled is what the worker will ask for. `reruns`
  // are points to run again, by index.
  SearchQueue(const RunRecord& record, Plan& plan, unsigned shard, unsigned slot,
              const std::deque<Task>& reruns, BackgroundBuilds& builds, Listener listener);

  // Nothing is compiled before this. Only a GPU has an architecture.
  void device_opened(std::optional<int> architecture);
  // Call before each of the worker's polls.
  void feed(WorkerQueue& worker);
  // For each result of a point, before it is journaled.
  ResultLine complete(const ResultLine& line);

  [[nodiscard]] bool is_done() const { return !search_ && waiting_.empty(); }
  // A guess, for showing progress.
  [[nodiscard]] std::size_t cases_left() const;

 private:
  struct Waiting {
    SearchKey key;
    std::deque<Task> reruns;
  };

  // Its kernel's first, if it has one.
  const std::vector<KernelVariant>& variants_of(const Task& task);
  // Starts the task's builds. Once they have ended, this gives its kernel's errors, if any.
  std::optional<std::string> compile(const Task& task);
  bool advance(WorkerQueue& worker);
  void end_search();

  const RunRecord& record_;
  Plan& plan_;
  BackgroundBuilds& builds_;
  Listener listener_;
  std::deque<Waiting> waiting_;
  std::unique_ptr<SearchRun> search_;
  std::vector<Task> upcoming_;  // of `search_`
  std::optional<Task> running_;
  std::map<std::size_t, std::vector<KernelVariant>> variants_;  // of upcoming tasks
  bool has_device_ = false;
  std::optional<int> architecture_;
  AwakeStopwatch since_last_point_;
};

}  // namespace gridrun
