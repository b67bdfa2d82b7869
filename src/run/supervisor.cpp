#include "run/supervisor.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <list>

#include "base/parallel.hpp"
#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "record/health_json.hpp"
#include "record/json_fields.hpp"
#include "record/kept_files.hpp"
#include "run/best_jobs.hpp"
#include "run/frozen_plan.hpp"
#include "run/likely_device.hpp"
#include "run/node_watcher.hpp"
#include "run/preflight.hpp"
#include "run/result_place.hpp"
#include "run/sanitizer.hpp"
#include "run/search_queue.hpp"

namespace gridrun {
namespace {

constexpr int poll_milliseconds = 50;

class Supervisor {
 public:
  Supervisor(RunRecord& record, Plan& plan, AttemptOptions options)
      : record_(record), run_(record.folder()), plan_(plan), options_(std::move(options)) {}

  AttemptOutcome run() {
    for (unsigned slot = 0; slot < record_.slots(options_.shard); ++slot) {
      tasks_.push_back(pending_tasks(record_, options_.shard, slot, options_.rerun_failed,
                                     options_.rerun_round));
    }
    remove_leftovers();
    const bool has_work =
        record_.counts_by_shard()[options_.shard].open_searches > 0 ||
        std::ranges::any_of(tasks_, [](const auto& tasks) { return !tasks.empty(); });
    if (has_work && !options_.preflight_done) preflight_pending();
    catch_stop_signals();
    if (has_work) {
      survive([&] {
        begin();
        record_.write_summary();
        supervise();
      });
      // The driver would keep the watcher waiting while it frees the workers' memory.
      if (std::ranges::all_of(queues_, &WorkerQueue::is_done) && stop_signal() == 0) end_watch();
      for (WorkerQueue& queue : queues_) queue.kill_worker();
      survive([&] { end(); });
    }
    if (!run_.manifest.is_submitted()) {
      survive([&] {
        write_best_jobs(record_);
        record_.write_derived_files();
      });
    }
    return outcome_;
  }

 private:
  // The first failure of the machine is the one to report.
  template <class Action>
  void survive(const Action& action) {
    try {
      action();
    } catch (const MachineFailure& failure) {
      if (outcome_.error.empty()) outcome_.error = failure.what();
    }
  }

  void preflight_pending() {
    std::set<std::size_t> indices;
    for (const auto& tasks : tasks_) {
      for (const Task& task : tasks) indices.insert(task.index);
    }
    if (run_.manifest.sanitize) sanitizer_path();
    plan_.inputs().check_pins();
    for (const std::size_t index : plan_.indices_to_validate()) {
      if (index >= plan_.size() && run_.manifest.shard_has(options_.shard, plan_.unit_of(index)))
        indices.insert(index);
    }
    const Preflight preflight = run_preflight(plan_, std::vector(indices.begin(), indices.end()),
                                              likely_device(run_.manifest.device));
    require_disk_space(run_.path, preflight.disk_bytes);
    options_.nvcc = preflight.nvcc;
    options_.file_notes = preflight.file_notes;
  }

  // An attempt that has ended may still be killed while it writes results.jsonl.
  void remove_leftovers() const {
    std::error_code ignored;
    const bool has_partial_result = std::ranges::any_of(
        std::filesystem::directory_iterator(run_.path, ignored),
        [](const auto& entry) { return entry.path().extension() == ".partial"; });
    for (const Attempt& earlier : record_.attempts()) {
      if (earlier.shard() != options_.shard || !(earlier.end.is_null() || has_partial_result)) {
        continue;
      }
      const Attempt process{earlier.file, earlier.header};
      if (!process.is_running()) {
        remove_temporaries(run_.path, earlier.header["token"].get<std::string>());
      }
    }
  }

  void begin() {
    Json details = {{"command", options_.command}};
    if (!options_.nvcc.empty()) details["nvcc"] = options_.nvcc;
    const std::string& python = plan_.inputs().python()->versions();
    if (!python.empty()) details["python"] = python;
    if (!options_.file_notes.empty()) details["notes"] = options_.file_notes;
    journal_ = std::make_unique<Journal>(run_, options_.shard, details);
    record_.update(journal_->attempt());

    // Appends from several hosts to one file are not safe on NFS.
    const Path log = run_.manifest.is_submitted()
                         ? Path(journal_->attempt().file).replace_extension(".log")
                         : run_.log_file();
    start_log(open_for_append(log).get(), "run");
    spdlog::info("gridrun {} ({}): {} to run{}", gridrun_version, gridrun_commit,
                 counted(tasks_[0].size(), "case"),
                 plan_.searches().empty() ? "" : ", besides searches");
    setup_ = {run_.path, log, journal_->token(), options_.shard, 0, thread_count()};
    setup_.checked_files = plan_.inputs().large_file_versions();
    withdraw_lost_passes();
    if (options_.watches_gpus && run_.manifest.device.kind != DeviceChoice::Kind::cpu) {
      watcher_.emplace(run_.manifest.checks_nodes());
    }
    add_queue(std::move(options_.first_worker));
  }

  // So that they do not stay passed if this attempt ends before it has made their files again.
  void withdraw_lost_passes() {
    for (unsigned slot = 0; slot < tasks_.size(); ++slot) {
      for (const Task& task : tasks_[slot]) {
        const ResultKey key{task.index, options_.shard, slot};
        const ResultHeading* const held = record_.find(key);
        if (!held || held->status == Status::failed || held->status == Status::not_run) continue;
        CaseResult lost = blank_result(run_, plan_, key, task.round);
        if (task.index >= plan_.size()) lost.tune = record_.result(key).tune;
        lost.why_not_run = "it ran, but its files have since been lost or altered";
        record_.add(journal_->add_result(encode_result(lost)));
      }
    }
  }

  void add_queue(std::unique_ptr<WorkerProcess> worker) {
    setup_.slot = queues_.size();
    if (setup_.slot == tasks_.size()) {
      tasks_.push_back(pending_tasks(record_, options_.shard, setup_.slot, false));
    }
    std::deque<Task>& tasks = tasks_[setup_.slot];
    const auto points = std::ranges::lower_bound(tasks, plan_.size(), {}, &Task::index);
    if (!frozen_plan_ && !plan_.searches().empty()) frozen_plan_ = load_plan(run_);
    searches_.emplace_back(record_, frozen_plan_ ? *frozen_plan_ : plan_, options_.shard,
                           setup_.slot, std::deque(points, tasks.end()), builds_,
                           SearchQueue::Listener{std::bind_front(&Supervisor::record_result, this),
                                                 std::bind_front(&Supervisor::search_ended, this)});
    tasks.erase(points, tasks.end());
    const WorkerQueue::Listener listener{std::bind_front(&Supervisor::device_opened, this),
                                         std::bind_front(&Supervisor::case_ended, this),
                                         options_.on_delay};
    queues_.emplace_back(run_, plan_, setup_, std::move(tasks), listener, std::move(worker));
    queues_.back().expect_more(!searches_.back().is_done());
  }

  void device_opened(const Json& announcement) {
    journal_->add_device(announcement);
    record_.update(journal_->attempt());
    spdlog::info("device {}", to_text(announcement));
    std::optional<int> architecture;
    read_field(announcement, "architecture", architecture);
    searches_[announcement["slot"]].device_opened(architecture);
    if (announcement["slot"] != 0) return;
    const unsigned slots = announcement["slots"];
    setup_.threads = std::max(1U, setup_.threads / slots);
    while (queues_.size() < slots) add_queue(nullptr);
  }

  void search_ended(const SearchKey& key, std::size_t cases) {
    journal_->add_event(search_end_event(key, cases));
    record_.update(journal_->attempt());
  }

  void case_ended(const ResultLine& line) {
    ++outcome_.cases_ended;
    record_result(line.key.index < plan_.size() ? line : searches_[line.key.slot].complete(line));
  }

  void record_result(const ResultLine& line) {
    record_.add(journal_->add_result(line));
    const std::string id = printable(plan_.id(line.key.index));
    if (line.status == Status::passed || line.status == Status::unverified) {
      spdlog::info("{}: {}", id, name_of(line.status));
      return;
    }
    const CaseResult result = line.decode();
    spdlog::info("{}: {}, {}{}{}", id, name_of(line.status), result.reason(),
                 result.reason().empty() ? "" : ": ", printable_lines(result.message()));
    if (!result.failure) return;
    ++failed_;
    if (options_.on_failure) options_.on_failure(result);
  }

  [[nodiscard]] bool stops_early() const {
    return stop_signal() != 0 || (run_.manifest.fail_fast && failed_ > 0);
  }

  void supervise() {
    Stopwatch since_progress;
    while (!stops_early() && !std::ranges::all_of(queues_, &WorkerQueue::is_done)) {
      std::vector<pollfd> sockets;
      for (WorkerQueue& queue : queues_) {
        searches_[sockets.size()].feed(queue);
        queue.poll();
        sockets.push_back({queue.is_done() ? -1 : queue.socket(), POLLIN, 0});
      }
      if (stops_early() || std::ranges::all_of(queues_, &WorkerQueue::is_done)) return;
      poll(sockets.data(), sockets.size(),
           builds_.is_busy() ? poll_milliseconds / 10 : poll_milliseconds);
      auto queue = queues_.begin();
      for (const pollfd& socket : sockets) {
        if (socket.revents != 0) queue->receive();
        ++queue;
      }
      journal_->keep_alive();
      if (options_.on_progress && since_progress.seconds() > 0.1) {
        options_.on_progress(progress());
        since_progress.lap();
      }
    }
  }

  [[nodiscard]] Progress progress() const {
    Progress now{outcome_.cases_ended, outcome_.cases_ended, failed_};
    for (const WorkerQueue& queue : queues_) {
      now.total += queue.cases_left();
      if (const auto index = queue.current_case())
        now.current = plan_.id(*index) + queue.launch_progress();
    }
    for (const SearchQueue& searches : searches_) now.total += searches.cases_left();
    return now;
  }

  void end_watch() {
    if (!watcher_ || std::exchange(has_watched_, true)) return;
    survive([&] { journal_->add_event({{"watch", watcher_->finish()}}); });
  }

  void end() {
    if (!journal_) return;
    for (const WorkerQueue& queue : queues_) {
      if (outcome_.error.empty()) outcome_.error = queue.error();
    }
    const bool complete = std::ranges::all_of(searches_, &SearchQueue::is_done) &&
                          std::ranges::all_of(queues_, [](const WorkerQueue& queue) {
                            return queue.cases_left() == 0;
                          });
    if (!complete) outcome_.signal = stop_signal();
    std::string state = complete ? "finished" : "stopped";
    if (!outcome_.error.empty()) state = "error";
    if (outcome_.signal != 0) state = "interrupted";
    const std::string message = outcome_.signal != 0
                                    ? "interrupted by " + format_exit_status(-outcome_.signal)
                                    : outcome_.error;
    spdlog::info("{}{}", state, message.empty() ? "" : ": " + printable_lines(message));
    if (outcome_.signal == 0) end_watch();
    survive([&] { journal_->end(state, message); });
    record_.update(journal_->attempt());
  }

  RunRecord& record_;
  const RunFolder& run_;
  Plan& plan_;
  AttemptOptions options_;
  AttemptOutcome outcome_;
  std::vector<std::deque<Task>> tasks_;  // by slot, until its queue takes them
  std::unique_ptr<Journal> journal_;
  WorkerSetup setup_;
  std::optional<NodeWatcher> watcher_;
  bool has_watched_ = false;
  std::shared_ptr<Plan> frozen_plan_;  // only with searches
  BackgroundBuilds builds_;
  std::deque<SearchQueue> searches_;  // one for each of `queues_`
  std::list<WorkerQueue> queues_;
  std::size_t failed_ = 0;
};

}  // namespace

std::vector<std::size_t> indices_of_slot(const RunRecord& record, unsigned shard, unsigned slot) {
  const Manifest& manifest = record.folder().manifest;
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < manifest.cases; ++index) {
    if (manifest.shard_has(shard, index)) indices.push_back(index);
  }
  for (std::size_t search = 0; search < manifest.searches; ++search) {
    for (const ResultKey& point : record.points_of({search, shard, slot}))
      indices.push_back(point.index);
  }
  return indices;
}

std::deque<Task> pending_tasks(const RunRecord& record, unsigned shard, unsigned slot,
                               bool rerun_failed, unsigned rerun_round) {
  std::vector<Task> tasks;
  std::vector<const ResultHeading*> passes;
  for (const std::size_t index : indices_of_slot(record, shard, slot)) {
    const ResultHeading* const result = record.find({index, shard, slot});
    if (!result || result->status == Status::not_run) {
      tasks.push_back({index, result ? result->round : 0});
    } else if (result->status != Status::failed) {
      passes.push_back(result);
    } else if (rerun_failed && (rerun_round == 0 || result->round < rerun_round)) {
      tasks.push_back({index, std::max(rerun_round, result->round + 1)});
    }
  }
  std::mutex mutex;
  parallel_for(passes.size(), [&](std::uint64_t i, unsigned) {
    if (stop_signal() != 0) return;
    if (check_kept_files(record.folder(), record.read(passes[i]->key)).empty()) return;
    const std::scoped_lock lock(mutex);
    tasks.push_back({passes[i]->key.index, passes[i]->round + 1});
  });
  std::ranges::sort(tasks, {}, &Task::index);
  return {tasks.begin(), tasks.end()};
}

AttemptOutcome run_attempt(RunRecord& record, Plan& plan, AttemptOptions options) {
  return Supervisor(record, plan, std::move(options)).run();
}

}  // namespace gridrun
