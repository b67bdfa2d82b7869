// The part of Plan that narrows it: --only, and the selection that a run records.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/plan.hpp"

namespace gridrun {
namespace {

// How many points' ids --only may have to look at.
constexpr std::uint64_t most_points_matched = 10'000'000;

std::string with_literal_brackets(std::string_view pattern) {
  std::string escaped;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '[') escaped += '\\';
    if (pattern[i] == '\\' && i + 1 < pattern.size()) escaped += pattern[i++];
    escaped += pattern[i];
  }
  return escaped;
}

bool glob_matches(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

// False only if it can match no id of the job.
bool may_match_ids(const std::string& glob, const std::string& job) {
  const std::string_view fixed = std::string_view(glob).substr(0, glob.find_first_of("*?[\\"));
  return fixed.size() < glob.size() && (job.starts_with(fixed) || fixed.starts_with(job + "["));
}

// What the patterns have selected of one search.
struct SelectedPoints {
  bool all = false;
  std::set<Point> some;
};

void add_range(nlohmann::json& ranges, std::uint64_t first, std::uint64_t last) {
  if (!ranges.empty() && ranges.back()[1].get<std::uint64_t>() + 1 == first) {
    ranges.back()[1] = last;
  } else {
    ranges.push_back({first, last});
  }
}

// From each range's last number to its first.
using Ranges = std::map<std::uint64_t, std::uint64_t>;

bool covers(const Ranges& ranges, std::uint64_t first, std::uint64_t last) {
  const auto range = ranges.lower_bound(last);
  return range != ranges.end() && range->second <= first;
}

// Those from `first` to `last`, counted from `first`.
std::vector<Point> covered_between(const Ranges& ranges, std::uint64_t first, std::uint64_t last) {
  std::vector<Point> points;
  for (auto range = ranges.lower_bound(first); range != ranges.end() && range->second <= last;
       ++range) {
    for (std::uint64_t n = std::max(first, range->second); n <= std::min(last, range->first); ++n) {
      points.push_back(n - first);
    }
  }
  return points;
}

}  // namespace

void Plan::keep_if(const std::function<bool(std::size_t index)>& wanted) {
  std::vector<CaseAddress> kept;
  for (std::size_t index = 0; index < size(); ++index) {
    if (wanted(index)) kept.push_back(cases_[index]);
  }
  narrowed_ |= kept.size() < size();
  cases_ = std::move(kept);
  number_searches();
}

void Plan::narrow_searches(const PointFilter& kept) {
  std::vector<PlannedSearch> left;
  for (std::size_t search = 0; search < searches_.size(); ++search) {
    std::optional<std::vector<Point>> points = kept(search);
    narrowed_ |= points.has_value();
    if (points && points->empty()) continue;
    left.push_back(searches_[search]);
    if (points) left.back().listed = std::move(points);
  }
  searches_ = std::move(left);
  number_searches();
}

std::vector<Point> Plan::points_matching(std::size_t search, const std::string& glob) const {
  const SearchRange& range = search_ranges_[search];
  if (!may_match_ids(glob, range.name.job)) return {};
  const SearchSpace all = space(search);
  if (all.size() > most_points_matched) {
    throw BadInput(
        fmt::format("--only: the search '{}' has too many points to look through their "
                    "ids; name its job, or fix a path with --set",
                    shortened(range.name.id, 100)));
  }
  std::vector<Point> points;
  for (std::uint64_t place = 0; place < all.size(); ++place) {
    const Point point = all.at(place);
    if (glob_matches(glob, id(range.first + point)) && all.allows(point)) points.push_back(point);
  }
  return points;
}

void Plan::throw_selects_nothing(const std::string& pattern) const {
  std::vector<std::string_view> names(file_.jobs.size());
  std::ranges::transform(file_.jobs, names.begin(), &Job::name);
  // --set takes its path out of the ids, which surprises.
  const std::size_t bracket = pattern.find('[');
  std::string hint = spelling_hint(pattern, names);
  for (std::size_t unit = 0; unit < units() && bracket != std::string::npos; ++unit) {
    const std::size_t index = unit < size() ? unit : search_ranges_[unit - size()].first;
    if (job(index).name != pattern.substr(0, bracket)) continue;
    hint = fmt::format("; that job's first is '{}'", id(index));
    break;
  }
  throw BadInput(fmt::format("--only '{}' selects no case{}", shortened(pattern, 100), hint));
}

void Plan::select(std::span<const std::string> patterns) {
  // A file with mistakes may lack the job that a pattern means, and they matter more.
  if (patterns.empty() || file_.mistakes.count() > 0) return;
  std::vector<bool> selected(size());
  std::vector<SelectedPoints> points(searches_.size());
  const auto mark_points = [&](std::size_t search, const std::string& glob) {
    const CaseName& name = search_ranges_[search].name;
    if (glob_matches(glob, name.job) || glob_matches(glob, name.id))
      return points[search].all = true;
    const std::vector<Point> found = points_matching(search, glob);
    points[search].some.insert(found.begin(), found.end());
    return !found.empty();
  };
  const auto mark = [&](const std::string& glob) {
    bool any = false;
    for (std::size_t index = 0; index < size(); ++index) {
      if (glob_matches(glob, job(index).name) || glob_matches(glob, id(index)))
        selected[index] = any = true;
    }
    for (std::size_t search = 0; search < searches_.size(); ++search)
      any |= mark_points(search, glob);
    return any;
  };
  // Ids hold brackets, so those are a set of characters only where nothing has them literally.
  for (const std::string& pattern : patterns) {
    if (!mark(with_literal_brackets(pattern)) && !mark(pattern)) throw_selects_nothing(pattern);
  }
  keep_if([&](std::size_t index) { return selected[index]; });
  narrow_searches([&](std::size_t search) {
    const auto& [all, some] = points[search];
    return all ? std::nullopt : std::optional(std::vector(some.begin(), some.end()));
  });
}

void Plan::keep_points(const std::set<std::size_t>& indices) {
  std::map<std::uint32_t, std::size_t> budgets;  // by job
  narrow_searches([&](std::size_t search) {
    const auto& [name, first, count] = search_ranges_[search];
    std::vector<Point> points(indices.lower_bound(first), indices.lower_bound(first + count));
    for (Point& point : points) point -= first;
    std::size_t& budget = budgets[searches_[search].job];
    budget = std::max({budget, points.size(), std::size_t{1}});
    return points;
  });
  for (const auto& [number, budget] : budgets) {
    Job& job = file_.jobs[number];
    job.node = with_value(job.node, JobPath(*make_scalar("tune.budget")),
                          make_scalar(std::to_string(budget)));
    job.tuning.emplace(*job.node, job.sweep, file_.mistakes);
  }
}

std::vector<bool> Plan::jobs_in_use() const {
  std::vector<bool> used(file_.jobs.size());
  for (const CaseAddress& address : cases_) used[address.job] = true;
  for (const PlannedSearch& search : searches_) used[search.job] = true;
  return used;
}

std::vector<std::string> Plan::jobs_without_cases() const {
  if (units() == 0 || file_.mistakes.count() > 0) return {};
  const std::vector<bool> used = jobs_in_use();
  std::vector<std::string> names;
  for (std::size_t job = 0; job < used.size(); ++job) {
    if (!used[job]) names.push_back(file_.jobs[job].name);
  }
  return names;
}

Json Plan::selection() const {
  if (!narrowed_) return nullptr;
  nlohmann::json ranges;  // sorted keys, for look-ups among many jobs
  for (const auto& [job, variation] : cases_)
    add_range(ranges[file_.jobs[job].name], variation, variation);
  for (std::size_t i = 0; i < searches_.size(); ++i) {
    const auto& [name, first, points] = search_ranges_[i];
    const std::optional<std::vector<Point>>& listed = searches_[i].listed;
    const std::uint64_t start = searches_[i].number * points;
    if (!listed) add_range(ranges[name.job], start, start + points - 1);
    for (const Point point : listed.value_or(std::vector<Point>())) {
      add_range(ranges[name.job], start + point, start + point);
    }
  }
  return ranges;
}

void Plan::restore_selection(const Json& selection) {
  if (selection.is_null()) return;
  std::map<std::string, Ranges> ranges;
  for (const auto& [name, of_job] : selection.items()) {
    for (const Json& range : of_job) ranges[name][range.at(1)] = range.at(0);
  }
  keep_if([&](std::size_t index) {
    return covers(ranges[job(index).name], cases_[index].variation, cases_[index].variation);
  });
  narrow_searches([&](std::size_t search) {
    const auto& [name, first, points] = search_ranges_[search];
    const std::uint64_t start = searches_[search].number * points;
    const std::uint64_t last = start + points - 1;
    const Ranges& of_job = ranges[name.job];
    return covers(of_job, start, last) ? std::nullopt
                                       : std::optional(covered_between(of_job, start, last));
  });
}

JobFile Plan::selected_file() const {
  JobFile selected = file_;
  if (!narrowed_) return selected;
  selected.jobs.clear();
  const std::vector<bool> used = jobs_in_use();
  for (std::size_t job = 0; job < used.size(); ++job) {
    if (used[job]) selected.jobs.push_back(file_.jobs[job]);
  }
  return selected;
}

}  // namespace gridrun
