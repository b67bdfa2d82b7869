// The part of Plan that lists the searches of tuned jobs, without listing their points.
#include <algorithm>
#include <numeric>

#include "base/invariant.hpp"
#include "job/plan.hpp"

namespace gridrun {
namespace {

// How many points are validated before a run.
constexpr std::size_t samples_in_all = 1000;
constexpr std::size_t least_samples_each = 8;

const Tuning& tuning_of(const Job& job) {
  GRIDRUN_INVARIANT(job.tuning.has_value());
  return *job.tuning;
}

}  // namespace

const Tuning& Plan::tuning(std::size_t search) const {
  return tuning_of(file_.jobs[searches_[search].job]);
}

SearchSpace Plan::space_of(const PlannedSearch& search, NameSet* params_read) const {
  const Tuning& tuning = tuning_of(file_.jobs[search.job]);
  const bool filtered = file_.jobs[search.job].has_where();
  const auto allows = [this, &tuning, filtered, params_read, job = search.job,
                       number = search.number](Point point) {
    return !filtered || passes_where({job, tuning.variation(number, point)}, params_read);
  };
  return {tuning.tuned_axes(), allows, search.listed};
}

SearchSpace Plan::space(std::size_t search) const { return space_of(searches_[search], nullptr); }

void Plan::list_searches(std::uint32_t job) {
  const Tuning& tuning = tuning_of(file_.jobs[job]);
  params_read_[job] = tuning.params_read();
  for (std::uint64_t number = 0; number < tuning.searches(); ++number) {
    const PlannedSearch search{job, number};
    const SearchSpace space = space_of(search, &params_read_[job]);
    if (!ShuffledPoints(space, 0).at_least(1).empty()) searches_.push_back(search);
  }
}

void Plan::number_searches() {
  search_ranges_.clear();
  indices_to_validate_.clear();
  std::size_t first = size();
  for (const PlannedSearch& search : searches_) {
    const Job& job = file_.jobs[search.job];
    const Tuning& tuning = tuning_of(job);
    const auto is_fixed = [&](const JobPath& path) {
      return !tuning.tunes(job.sweep.axis_of(path).value_or(0));
    };
    const std::uint64_t variation = tuning.variation(search.number, 0);
    const CaseName name{job.name + job.sweep.label(variation, is_fixed), job.name,
                        job.sweep.values(variation, is_fixed)};
    search_ranges_.push_back({name, first, tuning.points()});
    first += tuning.points();
  }
}

std::uint64_t Plan::seed(std::size_t search) const {
  const NodePtr tree = node(search_ranges_[search].first);
  const Node* const seed = tree->find("seed");
  std::uint64_t value = 0;
  // A mistake is reported with the case that has it.
  Diagnostics().attempt([&] {
    if (seed)
      value =
          Params(tree->find("params"), nullptr).whole(*seed, "seed", 0, IntegerRange::up_to_2_64);
  });
  return value;
}

std::uint64_t Plan::most_cases(std::size_t search) const {
  return std::min(tuning(search).most_cases(),
                  searches_[search].allowed.value_or(space(search).size()));
}

const std::vector<std::size_t>& Plan::indices_to_validate() {
  std::vector<std::size_t>& indices = indices_to_validate_;
  if (!indices.empty()) return indices;
  indices.resize(size());
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t search = 0; search < searches_.size(); ++search) {
    const std::size_t wanted = std::max(samples_in_all / searches_.size(), least_samples_each);
    const SearchSpace all = space_of(searches_[search], &params_read_[searches_[search].job]);
    // The first search's are the points that it starts with, and the others' are other points.
    ShuffledPoints shuffled(all, seed(search) + search);
    file_.mistakes.attempt([&] {
      const std::vector<Point>& points = shuffled.at_least(wanted);
      if (shuffled.has_drawn_all()) searches_[search].allowed = points.size();
      for (const Point point : points) indices.push_back(search_ranges_[search].first + point);
    });
  }
  return indices;
}

}  // namespace gridrun
