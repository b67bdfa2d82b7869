#include "case/case.hpp"

#include <algorithm>
#include <array>

namespace gridrun {

std::string_view name_of(VerifyMode mode) {
  return std::array{"full", "sample", "off"}.at(static_cast<std::size_t>(mode));
}

std::vector<const Reference*> Case::references() const {
  std::vector<const Reference*> distinct;
  for (const OutputCheck& check : checks) {
    if (check.reference && std::ranges::count(distinct, check.reference.get()) == 0) {
      distinct.push_back(check.reference.get());
    }
  }
  return distinct;
}

}  // namespace gridrun
