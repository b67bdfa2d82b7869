// A job's `sweep`: its variations, and their part of a case's id.
#pragma once

#include <functional>

#include "case/case_list.hpp"
#include "job/overlay.hpp"

namespace gridrun {

// The variations of one job: the product of its axes, the last varying fastest. Run folders know
// their cases by this order, so it never changes.
class Sweep {
 public:
  Sweep(const Node& job, Diagnostics& diagnostics);

  // Saturates.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::vector<const JobPath*> paths() const;
  [[nodiscard]] std::vector<std::uint64_t> axis_sizes() const;
  [[nodiscard]] std::optional<std::size_t> axis_of(const JobPath& path) const;

  [[nodiscard]] NodePtr apply(NodePtr job, std::uint64_t variation) const;
  // "[dtype=f32,params.n=1024]", or nothing without a sweep. These two may be given the paths to
  // show.
  using PathFilter = std::function<bool(const JobPath&)>;
  [[nodiscard]] std::string label(std::uint64_t variation, const PathFilter& shown = {}) const;
  // {"dtype": "f32", "params.n": 1024}
  [[nodiscard]] Json values(std::uint64_t variation, const PathFilter& shown = {}) const;

 private:
  // One path's values: a list, or else first, first + step, ...
  struct Column {
    JobPath path;
    std::uint64_t size = 0;
    std::vector<NodePtr> listed;
    std::vector<Json> canonical;
    std::vector<std::string> labels;
    Int128 first = 0;
    Int128 step = 0;

    [[nodiscard]] Int128 number(std::uint64_t row) const { return first + (step * row); }
    [[nodiscard]] std::string label(std::uint64_t row) const;
  };
  using Axis = std::vector<Column>;  // several, under `together`

  static Column read_column(const Entry& entry, const Node& job, Diagnostics& diagnostics);
  static void read_range(const Node& range, const Node& job, Column& column);
  void add_axis(std::span<const Entry> entries, const Node& job, Diagnostics& diagnostics);
  // Calls `visit(column, row)` for each path, in the order written.
  template <class Visit>
  void for_each_column(std::uint64_t variation, const Visit& visit) const;

  std::vector<Axis> axes_;
};

}  // namespace gridrun
