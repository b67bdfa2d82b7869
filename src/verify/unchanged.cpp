#include "verify/unchanged.hpp"

#include "verify/tolerance.hpp"

namespace gridrun {
namespace {

constexpr std::uint64_t least_unchanged_run = 16;

bool is_above_rounding(Dtype dtype, double before, double want) {
  // Narrow floats are computed in f32, whose noise is far below their own last place.
  const double units = size_of(dtype) < sizeof(float) ? 2 : 32;
  return !is_integer(dtype) && std::abs(want - before) >= units * unit_in_last_place(dtype, before);
}

}  // namespace

void UnchangedCount::count(Dtype dtype, std::uint64_t first, ConstBytes before, ConstBytes got,
                           ConstBytes want) {
  visit_dtype(dtype, [&]<class T>(T) {
    const std::span<const T> old = elements_of<T>(before);
    for (std::size_t i = 0; i < old.size(); ++i) {
      const T wanted = elements_of<T>(want)[i];
      const bool is_left = bits_of(elements_of<T>(got)[i]) == bits_of(old[i]);
      const bool is_due = bits_of(wanted) != bits_of(old[i]) &&
                          error_ratio(to_number(old[i]), to_number(wanted), 0) > 1;
      due += is_due ? 1 : 0;
      if (!is_left) {
        kernel_changed_any_ = true;
        run_ = 0;
      }
      if (!is_left || !is_due) continue;
      ++left;
      first_left_ = std::min(first_left_, first + i);
      if (first_of_run_ || !is_above_rounding(dtype, to_double(old[i]), to_double(wanted)))
        continue;
      if (run_++ == 0) run_start_ = first + i;
      if (run_ == least_unchanged_run) first_of_run_ = run_start_;
    }
  });
}

void UnchangedCount::merge(const UnchangedCount& other) {
  due += other.due;
  left += other.left;
  kernel_changed_any_ |= other.kernel_changed_any_;
  first_left_ = std::min(first_left_, other.first_left_);
  if (other.first_of_run_) {
    first_of_run_ = std::min(*other.first_of_run_, first_of_run_.value_or(UINT64_MAX));
  }
}

}  // namespace gridrun
