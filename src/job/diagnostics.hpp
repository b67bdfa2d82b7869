// Mistakes in a job file, each shown at its line and column.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "base/error.hpp"
#include "job/node.hpp"

namespace gridrun {

// A mistake at one place in a job file. what() has the file, line, column, source line and caret.
class JobError : public BadInput {
 public:
  JobError(const Position& position, const std::string& message);
  JobError(const Node& node, const std::string& message) : JobError(node.position, message) {}

  [[nodiscard]] const Position& position() const { return position_; }

 private:
  Position position_;
};

// Runs `action`, and places at `node` any BadInput that has no place yet.
template <class Action>
decltype(auto) located(const Node& node, const Action& action) {
  try {
    return action();
  } catch (const JobError&) {
    throw;
  } catch (const BadInput& error) {
    throw JobError(node, error.what());
  }
}

// Collects independent mistakes, so that one attempt shows them all.
class Diagnostics {
 public:
  // Only the first at each place is kept. `context` says which case of a sweep has it.
  void add(const JobError& error);
  void set_context(std::string context) { context_ = std::move(context); }

  // Whether `action` ran without a mistake.
  template <class Action>
  bool attempt(const Action& action) {
    const std::size_t before = count_;
    try {
      action();
    } catch (const JobError& error) {
      add(error);
    }
    return count_ == before;
  }

  // Repeats included.
  [[nodiscard]] std::size_t count() const { return count_; }
  // Throws one BadInput with them all, in the file's order.
  void throw_if_any() const;

 private:
  std::map<std::tuple<std::string, int, int>, std::string> messages_;
  std::string context_;
  std::size_t count_ = 0;
  bool dropped_some_ = false;
};

}  // namespace gridrun
