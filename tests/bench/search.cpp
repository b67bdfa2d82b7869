// Replays searches on spaces whose every point has been measured, beside drawing points at random.
// usage: bench_search FILE.csv...
// A file has a header, a column for each parameter, and last the milliseconds, empty if it failed.
#include "tune/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "base/parallel.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t seeds = 40;
// Searches with these budgets start alike, so one replay serves both.
constexpr std::array<std::size_t, 2> budgets = {100, 200};

struct MeasuredSpace {
  std::vector<std::uint64_t> axes;
  std::map<Point, std::optional<double>> times;
  double best = HUGE_VAL;
};

MeasuredSpace read_space(const char* path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error(fmt::format("cannot read {}", path));
  std::vector<std::set<double>> values(std::ranges::count(line, ','));
  std::vector<std::vector<double>> rows;
  while (std::getline(file, line)) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    rows.emplace_back(std::istream_iterator<double>(cells), std::istream_iterator<double>());
    for (std::size_t axis = 0; axis < values.size(); ++axis)
      values[axis].insert(rows.back().at(axis));
  }
  MeasuredSpace space;
  for (const std::set<double>& axis : values) space.axes.push_back(axis.size());
  for (const std::vector<double>& row : rows) {
    Point point = 0;
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      const auto place = std::distance(values[axis].begin(), values[axis].find(row[axis]));
      point = (point * space.axes[axis]) + place;
    }
    const auto time = row.size() > values.size() ? std::optional(row.back()) : std::nullopt;
    space.times[point] = time;
    space.best = std::min(space.best, time.value_or(HUGE_VAL));
  }
  return space;
}

// For each budget, the share of the best speed that was reached.
using Shares = std::array<double, budgets.size()>;

// A search that is told no times draws its points at random.
Shares replay(const MeasuredSpace& space, std::uint64_t seed, bool tells_times) {
  Search search({space.axes, [&](Point point) { return space.times.contains(point); }}, seed,
                budgets.back());
  std::vector<Trial> trials;
  Shares shares{};
  while (trials.size() < budgets.back()) {
    const std::optional<Point> point = search.next(trials);
    if (!point) break;
    const std::optional<double> time = space.times.at(*point);
    trials.push_back({*point, tells_times ? time : std::nullopt});
    for (std::size_t i = 0; i < budgets.size(); ++i) {
      if (time && trials.size() <= budgets[i]) shares[i] = std::max(shares[i], space.best / *time);
    }
  }
  return shares;
}

void add_share(Shares& mean, const Shares& part, std::size_t parts) {
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += part[i] / static_cast<double>(parts);
}

Shares mean_over_seeds(const MeasuredSpace& space, bool tells_times) {
  std::vector<Shares> all(seeds);
  parallel_for(seeds,
               [&](std::uint64_t seed, unsigned) { all[seed] = replay(space, seed, tells_times); });
  Shares mean{};
  for (const Shares& shares : all) add_share(mean, shares, seeds);
  return mean;
}

void print_row(std::string_view name, const Shares& searched, const Shares& drawn) {
  fmt::print("| {} ", name);
  for (std::size_t i = 0; i < budgets.size(); ++i)
    fmt::print("| {:.3f} ({:.3f}) ", searched[i], drawn[i]);
  fmt::print("|\n");
}

void measure(std::span<char*> paths) {
  fmt::print("| share of the best speed (at random) | 100 cases | 200 |\n|---|---|---|\n");
  Shares all_searched{};
  Shares all_drawn{};
  for (const char* const path : paths) {
    const MeasuredSpace space = read_space(path);
    const Shares searched = mean_over_seeds(space, true);
    const Shares drawn = mean_over_seeds(space, false);
    print_row(std::filesystem::path(path).stem().native(), searched, drawn);
    add_share(all_searched, searched, paths.size());
    add_share(all_drawn, drawn, paths.size());
  }
  print_row("mean", all_searched, all_drawn);
}

}  // namespace
}  // namespace gridrun

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: bench_search FILE.csv...");
  gridrun::measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 2;
}
