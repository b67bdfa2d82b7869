#include "verify/criterion.hpp"

#include "base/invariant.hpp"
#include "verify/tolerance.hpp"

namespace gridrun {

Criterion make_criterion(const OutputCheck& check, Expected expected, const Buffer& output,
                         const Coverage& coverage) {
  Criterion criterion{.pinned_digest = check.pinned_digest};
  if (!check.reference) return criterion;
  GRIDRUN_INVARIANT(expected.fill != nullptr);
  criterion.reference = check.reference->name();
  criterion.sample = coverage.positions(output.shape);
  criterion.tolerance = check.tolerance;
  if (!check.tolerance && expected.rule == Rule::tolerance) {
    criterion.tolerance = default_tolerance(*expected.whole);
  }
  if (criterion.tolerance) {
    expected.rule = Rule::tolerance;
    expected.error_ratio = [tolerance = *criterion.tolerance](std::uint64_t, const Number& got,
                                                              const Number& want) {
      return error_ratio(got, want, tolerance.atol + (tolerance.rtol * std::abs(want.real())));
    };
  }
  GRIDRUN_INVARIANT((expected.rule == Rule::bits) == (expected.error_ratio == nullptr));
  criterion.expected = std::move(expected);
  return criterion;
}

}  // namespace gridrun
