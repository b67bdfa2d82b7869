#include "tune/speed_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gridrun {
namespace {

// Any change of a parameter can change a kernel's speed abruptly, so a difference costs this much
// however small it is, and some more for its size.
constexpr double cost_of_difference = 0.223;
constexpr double cost_of_distance = 0.5;
constexpr double noise = 0.02;  // as a share of the scores' variance

// Of as many as `a` has.
double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

SpeedModel::SpeedModel(std::vector<double> weights, std::vector<Place> places,
                       std::span<const double> scores)
    : weights_(std::move(weights)),
      places_(std::move(places)),
      shares_(scores.begin(), scores.end()) {
  for (const Place& place : places_) {
    std::vector<double> row(factor_.size());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = likeness(place, places_[i]);
    solve(row);
    row.push_back(std::sqrt(std::max(1 + noise - dot(row, row), noise)));
    factor_.push_back(std::move(row));
  }
  solve(shares_);
  log_likelihood_ = -dot(shares_, shares_) / 2;
  for (std::size_t i = shares_.size(); i-- > 0;) {
    log_likelihood_ -= std::log(factor_[i][i]);
    shares_[i] /= factor_[i][i];
    for (std::size_t j = 0; j < i; ++j) shares_[j] -= factor_[i][j] * shares_[i];
  }
}

std::vector<double> SpeedModel::fit_weights(const std::vector<Place>& places,
                                            std::span<const double> scores) {
  constexpr double step = 1.6;
  constexpr int most_passes = 6;
  // Few scores can be fitted in many ways, so weights far from 1 need evidence.
  constexpr double pull_to_one = 2;
  const auto merit = [&](const std::vector<double>& weights) {
    double penalty = 0;
    for (const double weight : weights) penalty += std::log(weight) * std::log(weight);
    return SpeedModel(weights, places, scores).log_likelihood_ - (pull_to_one * penalty / 2);
  };
  std::vector<double> weights(places.front().size(), 1);
  double best = merit(weights);
  for (int pass = 0; pass < most_passes; ++pass) {
    const double before = best;
    for (std::size_t axis = 0; axis < weights.size(); ++axis) {
      for (const double factor : {step, 1 / step}) {
        std::vector<double> changed = weights;
        changed[axis] *= factor;
        const double changed_merit = merit(changed);
        if (changed_merit <= best) continue;
        best = changed_merit;
        weights = std::move(changed);
        break;
      }
    }
    if (best == before) break;
  }
  return weights;
}

double SpeedModel::likeness(const Place& a, const Place& b) const {
  double cost = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const double distance = std::abs(a[axis] - b[axis]);
    cost +=
        weights_[axis] * ((distance > 0 ? cost_of_difference : 0) + (cost_of_distance * distance));
  }
  return std::exp(-cost);
}

void SpeedModel::solve(std::span<double> values) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (values[i] - dot(values.first(i), factor_[i])) / factor_[i][i];
  }
}

double SpeedModel::guess(const Place& place) const {
  double sum = 0;
  for (std::size_t i = 0; i < shares_.size(); ++i) sum += shares_[i] * likeness(place, places_[i]);
  return sum;
}

double SpeedModel::doubt(const Place& place) const {
  std::vector<double> row(places_.size());
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = likeness(place, places_[i]);
  solve(row);
  return std::sqrt(std::max(1 - dot(row, row), 0.0));
}

}  // namespace gridrun
