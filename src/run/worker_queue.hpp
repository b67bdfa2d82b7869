// The supervisor's side of one worker.
#pragma once

#include <deque>
#include <functional>

#include "job/plan.hpp"
#include "record/run_record.hpp"
#include "run/task.hpp"
#include "run/watchdog.hpp"
#include "run/worker_link.hpp"

namespace gridrun {

// One device's cases, and the worker that runs them. A worker that dies or hangs costs the case
// that it was running, and is replaced.
class WorkerQueue {
 public:
  struct Listener {
    std::function<void(const Json& announcement)> device_opened;
    std::function<void(const ResultLine&)> case_ended;
    std::function<void(const std::string&)> delayed;  // may be empty
  };

  // `worker` may have been started ahead, or be null.
  WorkerQueue(const RunFolder& run, Plan& plan, WorkerSetup setup, std::deque<Task> tasks,
              Listener listener, std::unique_ptr<WorkerProcess> worker);
  WorkerQueue(const WorkerQueue&) = delete;
  WorkerQueue& operator=(const WorkerQueue&) = delete;
  ~WorkerQueue();

  // For a search, whose next case is known only once the last has ended.
  void add(const Task& task) { tasks_.push_back(task); }
  void expect_more(bool expected) { expects_more_ = expected; }
  // Ends a case that the worker does not have.
  void fail_case(const Task& task, Reason reason, const std::string& message);

  // Starts a worker if there is none, keeps its queue full, and enforces its deadline.
  void poll();
  // To poll; -1 without a worker.
  [[nodiscard]] int socket() const { return worker_ && !ending_ ? worker_->socket() : -1; }
  void receive();

  [[nodiscard]] bool is_done() const {
    return !error_.empty() || (tasks_.empty() && !expects_more_ && !awaits_device());
  }
  // Why the machine could not run this queue's cases, if it could not.
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] std::size_t cases_left() const { return tasks_.size(); }
  [[nodiscard]] std::optional<std::size_t> current_case() const;
  // ", 40% of its blocks" during an emulated launch, or else nothing.
  [[nodiscard]] std::string launch_progress() const;
  // Lets the worker end while other things are done; the destructor waits for it.
  void kill_worker();

 private:
  // Under `device: all`, the first worker says how many other queues there are.
  [[nodiscard]] bool awaits_device() const {
    return run_.manifest.device.kind == DeviceChoice::Kind::all && setup_.slot == 0 && !announced_;
  }
  void handle(std::string line);
  void handle_announcement(Json message);
  void watch_worker();
  // Ending a worker has two steps, so that one that is slow to die holds up no other queue.
  void end_worker(std::optional<Overrun> overrun);
  void finish_ending();
  void blame_ending(std::optional<int> status, bool in_case, const std::optional<Overrun>& overrun);
  void fail_machine(const std::string& problem);
  void fail_current_case(Reason reason, const std::string& message);

  struct Ending {
    std::optional<Overrun> overrun;
    std::optional<std::size_t> overrun_case;
    AwakeStopwatch since_kill;
  };

  const RunFolder& run_;
  Plan& plan_;
  WorkerSetup setup_;
  std::deque<Task> tasks_;  // the first `sent_` are with the worker
  std::size_t sent_ = 0;
  Listener listener_;
  std::unique_ptr<WorkerProcess> worker_;
  Watchdog watchdog_;
  std::optional<Ending> ending_;
  bool expects_more_ = false;
  bool told_of_delay_ = false;
  bool set_up_ = false;
  bool device_open_ = false;
  bool announced_ = false;
  std::optional<DeviceIdentity> device_;
  unsigned idle_deaths_ = 0;
  std::uint64_t memory_kills_ = 0;
  std::string error_;
};

// The device that a slot's worker opens.
DeviceChoice device_for_slot(const DeviceChoice& choice, unsigned slot);

}  // namespace gridrun
