#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gridrun {
namespace {

// How many standard deviations of doubt count in a point's favour.
constexpr double optimism = 2.5;

// These bound the cost of one choice, whatever the space and the budget.
constexpr std::size_t most_scored = 256;
constexpr std::size_t most_drawn = 5000;
constexpr std::size_t best_guesses_weighed = 600;
constexpr std::size_t others_weighed = 100;
constexpr std::size_t trials_per_fit = 8;

double speed_of(const Trial& trial) {
  return trial.milliseconds ? 1 / std::max(*trial.milliseconds, 1e-9) : 0;
}

bool can_be_modelled(std::span<const Trial> known) {
  return std::ranges::count_if(known, [](const Trial& t) { return speed_of(t) > 0; }) >= 2;
}

// The fastest and the latest, if they are too many.
std::vector<Trial> most_telling(std::span<const Trial> known) {
  std::vector<Trial> kept(known.begin(), known.end());
  if (kept.size() <= most_scored) return kept;
  const auto latest = kept.end() - (most_scored / 2);
  std::ranges::sort(kept.begin(), latest, {},
                    [](const Trial& trial) { return std::pair(-speed_of(trial), trial.point); });
  kept.erase(kept.begin() + (most_scored / 2), latest);
  return kept;
}

}  // namespace

// Working further ahead uses more cores, but chooses worse, which only a large budget can afford.
Search::Search(SearchSpace space, std::uint64_t seed, std::optional<std::uint64_t> budget)
    : space_(std::move(space)),
      shuffled_(space_, seed),
      tries_all_(!budget),
      trials_ahead_(std::clamp<std::uint64_t>(budget.value_or(0) / 6, 7, 15)) {}

std::span<const Trial> Search::with_known_times(std::span<const Trial> trials) const {
  return trials.first(trials.size() - std::min(trials.size(), trials_ahead_));
}

Place Search::place_of(Point point) const {
  const std::vector<std::uint64_t> coordinates = space_.coordinates(point);
  Place place(coordinates.size());
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    place[axis] = static_cast<double>(coordinates[axis]) /
                  static_cast<double>(std::max<std::uint64_t>(space_.axes[axis] - 1, 1));
  }
  return place;
}

// The slower half all score alike: how bad a bad point is says little about where the good ones
// are.
Search::Scored Search::score(std::span<const Trial> known) const {
  Scored scored;
  for (const Trial& trial : most_telling(known)) {
    scored.places.push_back(place_of(trial.point));
    scored.scores.push_back(speed_of(trial));
  }
  std::vector<double>& scores = scored.scores;
  std::vector<double> sorted = scores;
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(scores.size());
  for (double& score : scores) score = std::max(score, sorted[(sorted.size() - 1) / 2]);
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  for (double& score : scores) score -= mean;
  const double deviation =
      std::sqrt(std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0) / count);
  for (double& score : scores) score = deviation > 0 ? score / deviation : 0;
  return scored;
}

const std::vector<double>& Search::weights_after(std::span<const Trial> known) {
  const std::size_t count = known.size() / trials_per_fit * trials_per_fit;
  if (count == 0) weights_.assign(space_.axes.size(), 1);
  if (std::exchange(fitted_to_, count) != count && count > 0) {
    const Scored scored = score(known.first(count));
    weights_ = SpeedModel::fit_weights(scored.places, scored.scores);
  }
  return weights_;
}

// Untried points: `drawn` in the shuffled order, and then those beside the fastest so far.
std::vector<Point> Search::candidates(std::span<const Trial> trials, std::size_t drawn) {
  std::unordered_set<Point> taken = tried_;
  std::vector<Point> points;
  for (const Point point : shuffled_.at_least(drawn + trials.size())) {
    if (points.size() == drawn) break;
    if (taken.insert(point).second) points.push_back(point);
  }
  const std::span<const Trial> known = with_known_times(trials);
  if (!can_be_modelled(known)) return points;
  for (const Point point : space_.neighbours(std::ranges::max(known, {}, speed_of).point)) {
    if (taken.insert(point).second) points.push_back(point);
  }
  return points;
}

std::optional<Point> Search::first_untried() {
  for (;; ++all_tried_below_) {
    const std::optional<Point> point = space_.first_from(all_tried_below_);
    if (!point || !tried_.contains(*point)) return point;
    all_tried_below_ = *point;
  }
}

std::optional<Point> Search::next(std::span<const Trial> trials) {
  for (const Trial& trial : trials.subspan(tried_.size())) tried_.insert(trial.point);
  if (tries_all_) return first_untried();
  const std::span<const Trial> known = with_known_times(trials);
  const bool is_modelled = can_be_modelled(known);
  const std::vector<Point> points = candidates(trials, is_modelled ? most_drawn : 1);
  if (points.empty()) return std::nullopt;
  if (!is_modelled) return points.front();

  Scored scored = score(known);
  for (const Trial& trial : trials.subspan(known.size())) {
    scored.places.push_back(place_of(trial.point));
  }
  const SpeedModel model(weights_after(known), std::move(scored.places), scored.scores);
  std::vector<double> guesses(points.size());
  std::ranges::transform(points, guesses.begin(),
                         [&](Point p) { return model.guess(place_of(p)); });
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-guesses[i], i); });

  std::pair<double, Point> best(-HUGE_VAL, 0);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const std::size_t i = order[rank];
    if (rank >= best_guesses_weighed && i >= others_weighed) continue;
    const double hope = guesses[i] + (optimism * model.doubt(place_of(points[i])));
    if (hope > best.first) best = {hope, points[i]};
  }
  return best.second;
}

}  // namespace gridrun
