#include "run/worker_queue.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "base/host.hpp"
#include "base/text.hpp"
#include "record/json_fields.hpp"
#include "record/measurement_json.hpp"
#include "run/result_place.hpp"

namespace gridrun {
namespace {

// Enough that the worker never waits for its next case.
constexpr std::size_t cases_sent_ahead = 64;
constexpr unsigned most_idle_deaths = 4;

bool is_readable(int descriptor) {
  pollfd request{descriptor, POLLIN, 0};
  return ::poll(&request, 1, 0) > 0;
}

}  // namespace

DeviceChoice device_for_slot(const DeviceChoice& choice, unsigned slot) {
  return slot == 0 ? choice : DeviceChoice{DeviceChoice::Kind::gpu, static_cast<int>(slot)};
}

WorkerQueue::WorkerQueue(const RunFolder& run, Plan& plan, WorkerSetup setup,
                         std::deque<Task> tasks, Listener listener,
                         std::unique_ptr<WorkerProcess> worker)
    : run_(run),
      plan_(plan),
      setup_(std::move(setup)),
      tasks_(std::move(tasks)),
      listener_(std::move(listener)),
      worker_(std::move(worker)) {}

WorkerQueue::~WorkerQueue() {
  if (!worker_) return;
  const std::optional<std::size_t> index = current_case();
  worker_.reset();
  if (index) {
    remove_temporaries(case_folder(run_, plan_, {*index, setup_.shard, setup_.slot}), setup_.token);
  }
}

std::optional<std::size_t> WorkerQueue::current_case() const {
  const std::int64_t index = worker_ ? worker_->state().case_index.load() : -1;
  return index >= 0 && plan_.has(static_cast<std::size_t>(index))
             ? std::optional<std::size_t>(index)
             : std::nullopt;
}

std::string WorkerQueue::launch_progress() const {
  const double share = worker_ && worker_->state().activity == Activity::kernel
                           ? worker_->state().share_done.load()
                           : 0;
  return share > 0 ? fmt::format(", {:.0f}% of its blocks", 100 * share) : "";
}

void WorkerQueue::kill_worker() {
  if (worker_) worker_->process().kill();
}

void WorkerQueue::poll() {
  if (is_done()) return;
  if (worker_ && !ending_) watch_worker();
  if (ending_) finish_ending();
  if (is_done() || ending_) return;
  if (!worker_) {
    worker_ = std::make_unique<WorkerProcess>(device_for_slot(run_.manifest.device, setup_.slot));
    watchdog_ = {};
  }
  // Its share of the cores is not known before the number of GPUs is.
  if (awaits_device()) return;
  if (!std::exchange(set_up_, true)) {
    memory_kills_ = out_of_memory_kills();
    send_line(worker_->socket(), encode_setup(setup_));
  }
  const std::size_t window =
      std::min(run_.manifest.fail_fast ? 1 : cases_sent_ahead, tasks_.size());
  if (sent_ > window / 2) return;
  for (; sent_ < window; ++sent_) send_line(worker_->socket(), encode_task(tasks_[sent_]));
}

void WorkerQueue::receive() {
  const bool alive = worker_->lines.receive(worker_->socket());
  while (std::optional<std::string> line = worker_->lines.next_line()) handle(*std::move(line));
  if (!alive) end_worker(std::nullopt);
}

void WorkerQueue::handle(std::string line) {
  if (is_result(line)) {
    tasks_.pop_front();
    --sent_;
    idle_deaths_ = 0;
    const ResultHeading heading = parse_result_heading(line).first;
    listener_.case_ended({heading, std::move(line)});
    return;
  }
  handle_announcement(parse_json(line));
}

void WorkerQueue::handle_announcement(Json message) {
  message["slot"] = setup_.slot;
  if (message.contains("error")) {
    error_ = message["error"];
    if (!awaits_device()) return;
  }
  device_open_ = error_.empty();
  if (std::exchange(announced_, true)) return;
  read_field(message, "device", device_);
  setup_.threads = std::max(1U, setup_.threads / message["slots"].get<unsigned>());
  listener_.device_opened(message);
}

void WorkerQueue::watch_worker() {
  constexpr double worth_telling_seconds = 10;
  if (std::optional<Overrun> overrun = watchdog_.look(worker_->state())) {
    end_worker(std::move(overrun));
  } else if (watchdog_.seconds_starting(worker_->state()) > worth_telling_seconds &&
             listener_.delayed && !std::exchange(told_of_delay_, true)) {
    listener_.delayed(fmt::format("gpu:{} has not answered for {:g} s; waiting up to {:g} s",
                                  device_for_slot(run_.manifest.device, setup_.slot).index,
                                  worth_telling_seconds, step_timeout_seconds()));
  }
}

void WorkerQueue::end_worker(std::optional<Overrun> overrun) {
  ending_ = {std::move(overrun), current_case()};
  kill_worker();
  finish_ending();
}

void WorkerQueue::finish_ending() {
  const std::optional<int> status = worker_->process().wait(0.02);
  if (!ending_ || (!status && ending_->since_kill.seconds() < step_timeout_seconds())) return;
  const auto ending = *ending_;
  // It may have finished cases that have not been read yet.
  while (is_readable(worker_->socket()) && worker_->lines.receive(worker_->socket())) {
  }
  while (std::optional<std::string> line = worker_->lines.next_line()) handle(*std::move(line));
  const bool in_case = device_open_ && !tasks_.empty() && current_case() == tasks_.front().index &&
                       ending.overrun_case == current_case();
  if (const auto index = current_case()) {
    remove_temporaries(case_folder(run_, plan_, {*index, setup_.shard, setup_.slot}), setup_.token);
  }
  if (error_.empty()) blame_ending(status, in_case, ending.overrun);
  // One that will not die stays, for the destructor, and its queue has an error.
  if (status) worker_.reset();
  ending_.reset();
  sent_ = 0;
  set_up_ = device_open_ = false;
}

void WorkerQueue::blame_ending(std::optional<int> status, bool in_case,
                               const std::optional<Overrun>& overrun) {
  if (overrun && !overrun->is_cases_fault) {
    fail_machine(overrun->message);
  } else if (in_case && overrun) {
    fail_current_case(Reason::timeout, overrun->message);
  } else if (in_case && status == -SIGKILL && out_of_memory_kills() > memory_kills_) {
    fail_current_case(Reason::memory, "the out-of-memory killer ended the worker");
  } else if (in_case) {
    fail_current_case(
        Reason::fault,
        fmt::format("the worker ended with {} while running {}; run.log has what it printed",
                    format_exit_status(status.value_or(-SIGKILL)),
                    subject_of(worker_->state().activity)));
  } else if (++idle_deaths_ == most_idle_deaths) {
    error_ = fmt::format("the worker cannot start: it ended with {}",
                         format_exit_status(status.value_or(-SIGKILL)));
  }
  if (!status && error_.empty()) fail_machine("its process did not end when it was killed");
}

void WorkerQueue::fail_machine(const std::string& problem) {
  const int gpu = device_for_slot(run_.manifest.device, setup_.slot).index;
  // As its worker would say it, so that the queues of the other GPUs still start.
  handle_announcement({{"error", fmt::format("gpu:{} is stuck: {}", gpu, problem)},
                       {"slots", worker_->state().gpus.load()}});
}

void WorkerQueue::fail_current_case(Reason reason, const std::string& message) {
  const Task task = tasks_.front();
  tasks_.pop_front();
  idle_deaths_ = 0;
  fail_case(task, reason, message);
}

void WorkerQueue::fail_case(const Task& task, Reason reason, const std::string& message) {
  CaseResult result =
      blank_result(run_, plan_, {task.index, setup_.shard, setup_.slot}, task.round);
  try {
    result.set_case(plan_.resolve(task.index));
  } catch (const BadInput& problem) {
    // An input went away. The failure stands without it.
    spdlog::warn("{}", printable_lines(problem.what()));
  }
  result.device = device_;
  result.failure = {reason, message};
  listener_.case_ended(encode_result(result));
}

}  // namespace gridrun
