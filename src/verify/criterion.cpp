#include "verify/criterion.hpp"

#include "base/invariant.hpp"
#include "verify/tolerance.hpp"

namespace gridrun {

Criterion make_criterion(const OutputCheck& check, Expected expected, const Inputs& inputs,
                         const Coverage& coverage, int rules) {
  GRIDRUN_INVARIANT(expected.fill != nullptr);
  const Buffer& output = inputs.buffers[check.buffer];
  const SharedArray& before = inputs.held[check.buffer];
  Criterion criterion{.reference = check.reference->name(),
                      .tolerance = check.tolerance,
                      .sample = coverage.positions(output.shape),
                      .pinned_digest = check.pinned_digest,
                      .before = rules >= 2 ? before : nullptr};
  if (!check.tolerance && expected.rule == Rule::tolerance) {
    criterion.tolerance = check.defaults_to_change
                              ? default_change_tolerance(*expected.whole, *before)
                              : default_tolerance(*expected.whole, rules >= 2 ? Sentinels::left_out
                                                                              : Sentinels::counted);
  }
  if (criterion.tolerance) {
    GRIDRUN_INVARIANT(before || !criterion.tolerance->of_change);
    expected.rule = Rule::tolerance;
    expected.error_ratio = [tolerance = *criterion.tolerance, dtype = output.dtype, before](
                               std::uint64_t index, const Number& got, const Number& want) {
      const double earlier = tolerance.of_change ? before->at(index).real() : 0;
      return error_ratio(got, want, allowed_error(tolerance, dtype, want, earlier));
    };
  }
  GRIDRUN_INVARIANT((expected.rule == Rule::bits) == (expected.error_ratio == nullptr));
  criterion.expected = std::move(expected);
  return criterion;
}

SharedSource wanted_values(const Criterion& criterion) {
  struct Filled : Source {
    Expected::Fill fill;
    void read(std::uint64_t first, Bytes into) const override { fill(first, {}, into); }
  };
  if (!criterion.expected.random_access) return nullptr;
  const auto values = std::make_shared<Filled>();
  values->fill = criterion.expected.fill;
  return values;
}

}  // namespace gridrun
