// Finds an in-place output that the kernel left as it was. A tolerance cannot: a small update, such
// as w -= 0.01 * g in bf16, lies within it.
#pragma once

#include "numeric/element.hpp"

namespace gridrun {

// Counts over an output's stretches. "Due" elements are those that the reference changed.
class UnchangedCount {
 public:
  // `first` is the index of the stretches' first element.
  void count(Dtype dtype, std::uint64_t first, ConstBytes before, ConstBytes got, ConstBytes want);
  void merge(const UnchangedCount& other);

  // Rounding in another order can leave an element here and there as it was. It cannot do so to
  // the whole output, or to many in a row whose change is well above rounding.
  [[nodiscard]] bool is_unwritten() const {
    return (due > 0 && !kernel_changed_any_) || first_of_run_.has_value();
  }
  [[nodiscard]] std::uint64_t first_left() const { return first_of_run_.value_or(first_left_); }

  std::uint64_t due = 0;
  std::uint64_t left = 0;  // of those

 private:
  bool kernel_changed_any_ = false;
  std::uint64_t first_left_ = UINT64_MAX;
  std::uint64_t run_ = 0;
  std::uint64_t run_start_ = 0;
  std::optional<std::uint64_t> first_of_run_;
};

}  // namespace gridrun
