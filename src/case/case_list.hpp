// The cases of a run by name, which is all that a record needs to know of its plan.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace gridrun {

constexpr std::uint64_t max_cases = 1'000'000;
constexpr std::uint64_t max_searches = 10'000;
constexpr std::uint64_t max_search_points = 1'000'000'000;
constexpr std::uint64_t max_case_index = max_cases + (max_searches * max_search_points);

struct CaseName {
  std::string id;  // "product[dtype=f32,params.n=1024]"
  std::string job;
  Json sweep = Json::object();  // {"dtype": "f32", "params.n": 1024}
};

// What `tune` searches for one combination of its job's other swept paths. Each point has an index,
// and is a case of the run once it has been tried.
struct SearchRange {
  CaseName name;  // with only those other paths
  std::size_t first = 0;
  std::size_t points = 0;
};

// The first size() indices are those of plain cases, and the searches' follow. Threads may share
// one.
class CaseList {
 public:
  virtual ~CaseList() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::string id(std::size_t index) const = 0;
  [[nodiscard]] virtual CaseName name(std::size_t index) const = 0;
  [[nodiscard]] virtual std::span<const SearchRange> searches() const { return {}; }

  // Its place in searches(), if the index is a point's.
  [[nodiscard]] std::optional<std::size_t> search_of(std::size_t index) const;
  [[nodiscard]] bool has(std::size_t index) const { return index < size() || search_of(index); }
  // Shards share out units: each plain case is one, and then each search.
  [[nodiscard]] std::size_t units() const { return size() + searches().size(); }
  [[nodiscard]] std::size_t unit_of(std::size_t index) const {
    return std::min(index, size()) + search_of(index).value_or(0);
  }

  // Of all the units' ids, in order.
  [[nodiscard]] std::string digest() const;
};

// The pattern for --only that selects the case with this id.
std::string pattern_for(std::string_view id);

// A swept value as a case's id spells it.
std::string label_of_swept(const Json& value);

}  // namespace gridrun
