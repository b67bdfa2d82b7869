// The cases of a run by name, which is all that a record needs to know of its plan.
#pragma once

#include <string>

#include "base/json.hpp"

namespace gridrun {

constexpr std::uint64_t max_cases = 1'000'000;

struct CaseName {
  std::string id;  // "product[dtype=f32,params.n=1024]"
  std::string job;
  Json sweep = Json::object();  // {"dtype": "f32", "params.n": 1024}
};

// Threads may share one.
class CaseList {
 public:
  virtual ~CaseList() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::string id(std::size_t index) const = 0;
  [[nodiscard]] virtual CaseName name(std::size_t index) const = 0;

  // Of all the ids, in order.
  [[nodiscard]] std::string digest() const;
};

// The pattern for --only that selects the case with this id.
std::string pattern_for(std::string_view id);

}  // namespace gridrun
