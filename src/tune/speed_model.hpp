// Guesses a point's speed from those of the points that were tried: a Gaussian process, in which
// two points are alike as far as their places along each axis are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gridrun {

// A point's place along each axis, from 0 to 1.
using Place = std::vector<double>;

class SpeedModel {
 public:
  // `scores` are those of the first places, with a mean of 0 and a variance of 1. The other places
  // are about to be tried, which makes the model surer of them and moves no guess. An axis's weight
  // says how much a change along it matters.
  SpeedModel(std::vector<double> weights, std::vector<Place> places,
             std::span<const double> scores);

  // The weights under which these scores are likeliest.
  static std::vector<double> fit_weights(const std::vector<Place>& places,
                                         std::span<const double> scores);

  [[nodiscard]] double guess(const Place& place) const;
  // The guess's standard deviation. It costs far more than the guess.
  [[nodiscard]] double doubt(const Place& place) const;

 private:
  [[nodiscard]] double likeness(const Place& a, const Place& b) const;
  // Solves factor * x = values, in place.
  void solve(std::span<double> values) const;

  std::vector<double> weights_;
  std::vector<Place> places_;
  std::vector<std::vector<double>> factor_;  // Cholesky's, of the places' likenesses
  std::vector<double> shares_;               // of each scored place in a guess
  double log_likelihood_ = 0;
};

}  // namespace gridrun
