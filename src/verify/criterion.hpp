// What one output is held to: its reference's values, under the rule that the job chose.
#pragma once

#include <optional>
#include <vector>

#include "case/case.hpp"

namespace gridrun {

struct Criterion {
  Expected expected;  // with its rule and error ratio settled
  std::string reference;
  std::optional<Tolerance> tolerance;                // under Rule::tolerance
  std::optional<std::vector<std::uint64_t>> sample;  // the sorted indices to check, if not all
  std::string pinned_digest;
  SharedArray before;  // of an in-place output, which must not be left as it was

  // Whether elements are compared, and not only a digest.
  [[nodiscard]] bool has_values() const { return static_cast<bool>(expected.fill); }
  [[nodiscard]] bool needs_equal_bits() const { return expected.rule == Rule::bits; }
};

// `expected` is what the check's reference gave, if it has one.
Criterion make_criterion(const OutputCheck& check, Expected expected, const Inputs& inputs,
                         const Coverage& coverage, int rules);

// All of them, or null if they can only be made from streamed inputs, or for a sample.
SharedSource wanted_values(const Criterion& criterion);

}  // namespace gridrun
