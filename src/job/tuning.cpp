#include "job/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

// "90s" or "1.5 h", and not "1e3" or "2*n".
bool has_time_unit(std::string_view text) {
  const std::size_t digits = text.find_first_not_of("0123456789._");
  return digits > 0 && digits < text.size() &&
         to_lower(trim(text.substr(digits))).find_first_not_of("abcdefghijklmnopqrstuvwxyz") ==
             std::string::npos;
}

}  // namespace

bool is_tuned(const Node& job) {
  const Node* const tune = job.find("tune");
  return tune != nullptr && !is_word(*tune, "false");
}

bool changes_only_code(const JobPath& path) {
  static constexpr auto keys = words("kernel", "launch", "args", "baseline", "work", "timing");
  return std::ranges::count(keys, path.parts().front()->text) > 0;
}

Tuning::Tuning(const Node& job, const Sweep& sweep, Diagnostics& diagnostics)
    : axes_(sweep.axis_sizes()), is_tuned_(axes_.size(), true) {
  const Node& tune = *job.find("tune");
  if (!tune.is_map()) wrong_kind(tune, "tune", "{over, budget}, or {} to try every point");
  check_keys(tune, "tune", keys_of(Section::tune), diagnostics);
  if (!job.find("sweep"))
    throw JobError(tune, "tune searches a job's 'sweep', and this job has none");
  if (const Node* const over = tune.find("over")) read_over(*over, sweep);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    std::uint64_t& product = is_tuned_[axis] ? points_ : searches_;
    product = saturating_multiply(product, axes_[axis]);
  }
  if (points_ > max_search_points) {
    throw JobError(tune, fmt::format("more than the limit of {} points in a search, before 'where'",
                                     max_search_points));
  }
  most_cases_ = points_;
  if (const Node* const budget = tune.find("budget")) {
    read_budget(*budget, job);
  } else if (points_ > max_cases) {
    throw JobError(tune,
                   fmt::format("{} points are too many to try them all: give a 'budget'", points_));
  }
}

void Tuning::read_over(const Node& over, const Sweep& sweep) {
  is_tuned_.assign(axes_.size(), false);
  std::vector<std::string_view> swept;
  for (const JobPath* const path : sweep.paths()) swept.emplace_back(path->text());
  for (const Node* const item : as_items(over, "over")) {
    as_text(*item, "a path under 'over'");
    const JobPath path(*item);
    const std::optional<std::size_t> axis = sweep.axis_of(path);
    if (!axis) {
      throw JobError(*item, fmt::format("the job does not sweep '{}'{}", shortened(path.text(), 60),
                                        spelling_hint(path.text(), swept)));
    }
    is_tuned_[*axis] = true;
  }
}

void Tuning::read_budget(const Node& budget, const Node& job) {
  Params params(job.find("params"), &params_read_);
  if (has_time_unit(trim(as_text(budget, "budget")))) {
    most_seconds_ = params.duration(budget, "budget");
    most_cases_ = std::min(points_, std::max<std::uint64_t>(max_cases / searches_, 1));
  } else {
    most_cases_ = std::min(points_, params.whole(budget, "budget", 1));
  }
}

std::vector<std::uint64_t> Tuning::tuned_axes() const {
  std::vector<std::uint64_t> sizes;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (is_tuned_[axis]) sizes.push_back(axes_[axis]);
  }
  return sizes;
}

std::uint64_t Tuning::variation(std::uint64_t search, std::uint64_t point) const {
  std::uint64_t number = 0;
  std::uint64_t stride = 1;
  for (std::size_t axis = axes_.size(); axis-- > 0; stride *= axes_[axis]) {
    std::uint64_t& rest = is_tuned_[axis] ? point : search;
    number += rest % axes_[axis] * stride;
    rest /= axes_[axis];
  }
  return number;
}

}  // namespace gridrun
