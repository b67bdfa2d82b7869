#include "run/search_queue.hpp"

#include <spdlog/spdlog.h>

#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "device/devices.hpp"
#include "run/baseline.hpp"

namespace gridrun {

SearchQueue::SearchQueue(const RunRecord& record, Plan& plan, unsigned shard, unsigned slot,
                         const std::deque<Task>& reruns, BackgroundBuilds& builds,
                         Listener listener)
    : record_(record), plan_(plan), builds_(builds), listener_(std::move(listener)) {
  std::map<std::size_t, std::deque<Task>> reruns_of;
  for (const Task& task : reruns) reruns_of[plan.search_of(task.index).value_or(0)].push_back(task);
  for (const SearchKey& key : record.searches()) {
    if (key.shard != shard || key.slot != slot) continue;
    if (reruns_of.contains(key.search) || !record.has_ended(key))
      waiting_.push_back({key, reruns_of[key.search]});
  }
}

void SearchQueue::device_opened(std::optional<int> architecture) {
  has_device_ = true;
  architecture_ = architecture;
}

const std::vector<KernelVariant>& SearchQueue::variants_of(const Task& task) {
  const auto [known, is_new] = variants_.try_emplace(task.index);
  std::vector<KernelVariant>& variants = known->second;
  if (!is_new) return variants;
  try {
    const Case spec = plan_.resolve(task.index);
    const UserKernel* const kernel = spec.program.user_kernel();
    if (!kernel || !spec.cannot_launch.empty()) return variants;
    for (const KernelVariant* const variant : {&kernel->variant, baseline_variant(spec)}) {
      if (variant) variants.push_back(architecture_ ? *variant : built_for_cpu(*variant));
    }
  } catch (const BadInput&) {
    return variants;  // the worker will say so
  }
  return variants;
}

std::optional<std::string> SearchQueue::compile(const Task& task) {
  std::vector<std::shared_ptr<const CompiledKernel>> built;
  for (const KernelVariant& variant : variants_of(task)) {
    built.push_back(builds_.ask(variant, architecture_.value_or(default_architecture)));
  }
  if (std::ranges::count(built, nullptr) > 0) return std::nullopt;
  // What does not link may only lack a library on this device, which the worker can tell.
  return built.empty() || !built[0]->missing_symbols.empty() ? "" : built[0]->errors;
}

// Whether there may be more to do at once.
bool SearchQueue::advance(WorkerQueue& worker) {
  if (!search_) {
    Waiting& next = waiting_.front();
    search_ = std::make_unique<SearchRun>(record_, plan_, next.key, std::move(next.reruns));
    waiting_.pop_front();
    since_last_point_ = {};
  }
  if (upcoming_.empty()) upcoming_ = search_->upcoming();
  if (upcoming_.empty()) {
    end_search();
    return true;
  }
  const Task task = upcoming_.front();
  const std::optional<std::string> errors = compile(task);
  for (const Task& later : std::span(upcoming_).subspan(1)) compile(later);
  // The signal may be what ended the compiler.
  if (running_ || !errors || stop_signal() != 0) return false;
  running_ = task;
  errors->empty() ? worker.add(task) : worker.fail_case(task, Reason::compile, *errors);
  return false;
}

void SearchQueue::feed(WorkerQueue& worker) {
  // A search's time starts once the plain cases are done.
  const bool may_start =
      has_device_ && worker.error().empty() && (search_ || worker.cases_left() == 0);
  while (may_start && !is_done() && advance(worker)) {
  }
  since_last_point_.seconds();
  worker.expect_more(!is_done());
}

ResultLine SearchQueue::complete(const ResultLine& line) {
  CaseResult result = line.decode();
  search_->complete(running_.value_or(Task()), std::exchange(since_last_point_, {}).seconds(),
                    result);
  running_.reset();
  upcoming_.clear();
  variants_.erase(line.key.index);
  return encode_result(result);
}

void SearchQueue::end_search() {
  const std::unique_ptr<SearchRun> search = std::move(search_);
  const SearchKey& key = search->key();
  const std::span<const Visit> visits = search->visits();
  const auto is_skipped = [](const Visit& visit) { return visit.status == Status::skipped; };
  // Or a typing error in the kernel would make a run that fails nothing.
  if (!visits.empty() && std::ranges::all_of(visits, is_skipped)) {
    CaseResult first = record_.result({visits.front().index, key.shard, key.slot});
    first.failure = {first.skipped.value_or(Failure()).reason,
                     fmt::format("the search tried {}, and none could run. This one:\n{}",
                                 counted(visits.size(), "point"), first.message())};
    first.skipped.reset();
    ++first.round;
    listener_.result_revised(encode_result(first));
  }
  spdlog::info("{}: the search ended after {}", printable(plan_.searches()[key.search].name.id),
               counted(visits.size(), "case"));
  variants_.clear();
  listener_.search_ended(key, visits.size());
}

std::size_t SearchQueue::cases_left() const {
  const auto budget_of = [&](const SearchKey& key) {
    const Tuning& tuning = plan_.tuning(key.search);
    return tuning.most_seconds() ? 0 : tuning.most_cases();
  };
  std::size_t left = 0;
  for (const Waiting& next : waiting_) left += budget_of(next.key);
  if (search_)
    left +=
        budget_of(search_->key()) - std::min(budget_of(search_->key()), search_->visits().size());
  return left;
}

}  // namespace gridrun
