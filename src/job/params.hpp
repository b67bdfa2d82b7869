// Evaluates the numbers and expressions of a job.
#pragma once

#include <optional>
#include <set>
#include <utility>

#include "array/formula.hpp"
#include "job/fields.hpp"

namespace gridrun {

using NameSet = std::set<std::string, std::less<>>;

// A case's `params`, and the numbers that are written in terms of them. Params may use each other.
class Params {
 public:
  // The names that anything reads, directly or through another param, are added to `read`.
  Params(const Node* map, NameSet* read);

  // Reports the mistakes in params that nothing reads, too.
  void check_all(Diagnostics& diagnostics, std::string_view except = "");

  [[nodiscard]] bool has(std::string_view name) const;
  std::optional<Number> find(std::string_view name);
  // For a process's argument: an expression's value, and anything else as it is written.
  std::optional<std::string> text(std::string_view name);
  // Whether the job has `split_k: auto`, the one param that is not a number.
  bool leaves_split_k_open();
  // For a param that is a word and no number. Null if the job has none.
  const Node* word(std::string_view name);
  [[nodiscard]] std::vector<std::string_view> names() const;

  Number number(const Node& node, std::string_view what, IntegerRange range = IntegerRange::i64);
  std::uint64_t whole(const Node& node, std::string_view what, std::uint64_t least = 0,
                      IntegerRange range = IntegerRange::i64);
  Int128 integer(const Node& node, std::string_view what, IntegerRange range = IntegerRange::i64);
  // A number or a list.
  Shape shape(const Node& node, std::string_view what);
  // Seconds, or a number with a unit: "90s", "10m", "2h".
  double duration(const Node& node, std::string_view what);

  Formula::Names formula_names();

  // While this is not null, each param that is read adds its name and value to it.
  std::string* trace = nullptr;
  // Keeps what is read during its life out of the trace.
  class Untraced {
   public:
    explicit Untraced(Params& params)
        : params_(params), trace_(std::exchange(params.trace, nullptr)) {}
    Untraced(const Untraced&) = delete;
    Untraced& operator=(const Untraced&) = delete;
    ~Untraced() { params_.trace = trace_; }

   private:
    Params& params_;
    std::string* trace_;
  };

 private:
  struct Slot {
    std::optional<Number> value;
    bool evaluating = false;
  };

  std::optional<Number> evaluate(std::string_view name);

  const Node* map_;
  NameSet* read_;
  std::vector<Slot> slots_;
  std::size_t depth_ = 0;
};

}  // namespace gridrun
