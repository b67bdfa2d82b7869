// Checks the many launches of a timing or a soak against the one that was verified. The comparison
// runs on the device, and the CPU looks only at a result that has changed.
#pragma once

#include <functional>

#include "execute/readback.hpp"

namespace gridrun {

struct ChangedElement {
  std::size_t buffer;
  WrongElement element;
};

class RelaunchCheck {
 public:
  // Keeps a copy of the outputs that are on the device now. `whole_data` gives `data` with every
  // element covered, and is called only if a result that may change does so.
  RelaunchCheck(LoadedCase& loaded, const TestData& data,
                std::function<const TestData&()> whole_data);

  // For the launch that has just ended: the element that fails it, if any. Without a reference,
  // any change does if `any_change_fails`, and else only an element that was never written.
  std::optional<ChangedElement> check(bool any_change_fails);

  [[nodiscard]] std::uint64_t within_tolerance() const { return within_tolerance_; }

  // `which` names the launch, as in "timed launch 3".
  [[nodiscard]] Failure failure(const ChangedElement& changed, std::string_view which) const;

 private:
  [[nodiscard]] std::optional<ChangedElement> first_change(std::size_t buffer) const;
  [[nodiscard]] bool may_change(std::size_t buffer) const;

  LoadedCase& loaded_;
  const TestData& data_;
  std::function<const TestData&()> whole_data_;
  std::uint64_t within_tolerance_ = 0;
};

}  // namespace gridrun
