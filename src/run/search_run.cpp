#include "run/search_run.hpp"

#include "base/parallel.hpp"

namespace gridrun {
namespace {

// What fails after a first good launch is a fault, and so is a header that the run lacks.
bool could_not_start(const CaseResult& result) {
  if (!result.failure || result.baseline || result.measured.kernel_ms) return false;
  const auto& [reason, message] = *result.failure;
  return reason == Reason::launch ||
         (reason == Reason::compile && message.find("No such file") == std::string::npos);
}

void show_middle_turn(std::vector<TimingSummary>& turns, Measurements& measured) {
  if (!measured.kernel_ms) return;
  turns.push_back(*measured.kernel_ms);
  measured.kernel_ms = middle_turn(turns);
  const double middle = measured.kernel_ms->median;
  for (std::optional<double>* const rate :
       {&measured.rates.gb_per_s, &measured.rates.tflop_per_s}) {
    if (*rate && middle > 0) **rate *= turns.back().median / middle;
  }
}

// Nothing if it is enough for every point.
std::optional<std::uint64_t> budget_of(const Tuning& tuning, const SearchSpace& space) {
  const bool tries_all = !tuning.most_seconds() && tuning.most_cases() >= space.size();
  return tries_all ? std::nullopt : std::optional(tuning.most_cases());
}

}  // namespace

SearchRun::SearchRun(const RunRecord& record, const Plan& plan, const SearchKey& key,
                     std::deque<Task> reruns)
    : key_(key),
      first_index_(plan.searches()[key.search].first),
      tuning_(plan.tuning(key.search)),
      search_(plan.space(key.search), plan.seed(key.search),
              budget_of(tuning_, plan.space(key.search))),
      reruns_(std::move(reruns)) {
  for (const ResultKey& point : record.points_of(key)) {
    const CaseResult result = record.result(point);
    visits_.push_back(
        {point.index, result.round, result.status(), result.tune.value_or(TuneRecord())});
  }
  std::ranges::sort(visits_, {},
                    [](const Visit& visit) { return std::pair(visit.tune.step, visit.index); });
  for (const Visit& visit : visits_) {
    trials_.push_back({visit.index - first_index_, visit.tune.search_ms});
    add_to_totals(visit);
  }
}

void SearchRun::add_to_totals(const Visit& visit) {
  seconds_ += visit.tune.seconds;
  best_ms_ = std::min(best_ms_, visit.tune.search_ms.value_or(HUGE_VAL));
}

bool SearchRun::is_out_of_time() const {
  return seconds_ >= tuning_.most_seconds().value_or(HUGE_VAL);
}

void SearchRun::choose_points() {
  // Choices that ignore the times can be made as far ahead as there are cores to compile them.
  const std::size_t ahead =
      std::max<std::size_t>(search_.trials_ahead(), search_.tries_all() ? thread_count() : 0);
  while (trials_.size() < std::min(tuning_.most_cases(), visits_.size() + ahead + 1)) {
    const std::optional<Point> point = search_.next(trials_);
    if (!point) return;
    trials_.push_back({*point});
  }
}

std::vector<Task> SearchRun::upcoming() {
  constexpr std::size_t most_reruns_told = 64;
  if (!reruns_.empty()) {
    return {reruns_.begin(), reruns_.begin() + static_cast<std::ptrdiff_t>(
                                                   std::min(reruns_.size(), most_reruns_told))};
  }
  std::vector<Task> tasks;
  if (!is_out_of_time()) {
    choose_points();
    for (const Trial& trial : std::span(trials_).subspan(visits_.size())) {
      tasks.push_back({.index = first_index_ + trial.point,
                       .slow_ms = std::isfinite(best_ms_) ? slow_ratio * best_ms_ : 0});
    }
  }
  if (const Visit* const leader = tasks.empty() ? next_finalist(visits_) : nullptr) {
    tasks.push_back(
        {leader->index, leader->round + 1, static_cast<unsigned>(leader->tune.turns.size()) + 1});
  }
  return tasks;
}

void SearchRun::complete(const Task& task, double seconds, CaseResult& result) {
  const bool is_new = task.turn == 0 && reruns_.empty();
  if (is_new) {
    const std::uint64_t step = visits_.empty() ? 0 : visits_.back().tune.step + 1;
    visits_.push_back(
        {.index = task.index, .tune = {.step = step, .seconds = std::ceil(seconds * 1e3) / 1e3}});
  }
  Visit& visit = is_new ? visits_.back() : *std::ranges::find(visits_, task.index, &Visit::index);
  TuneRecord& tune = visit.tune;
  const bool ran_well = result.ran && !result.failure;
  if (task.turn > 0) {
    if (ran_well) show_middle_turn(tune.turns, result.measured);
  } else {
    if (!is_new) reruns_.pop_front();
    if (could_not_start(result)) result.skipped = std::exchange(result.failure, std::nullopt);
    tune.turns.clear();
    const std::optional<TimingSummary>& time = result.measured.kernel_ms;
    if (ran_well && time && !tune.search_ms) tune.search_ms = time->median;
    trials_[&visit - visits_.data()].milliseconds = tune.search_ms;
  }
  // Without a time it would be called for ever.
  if (task.turn > tune.turns.size() && ran_well) tune.search_ms.reset();
  if (is_new) add_to_totals(visit);
  visit.round = result.round;
  visit.status = result.status();
  result.tune = tune;
}

}  // namespace gridrun
