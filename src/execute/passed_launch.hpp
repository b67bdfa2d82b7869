// A launch that passed, kept in the device's memory. A later case with the same inputs and
// criteria starts from that copy, and if it leaves the same bits, it has the same verdict.
#pragma once

#include "execute/launch_check.hpp"

namespace gridrun {

class PassedLaunch {
 public:
  // Of the launch that `check` has just passed. Nothing if that took another launch, or wrote
  // files, or if the device is short of memory.
  static std::optional<PassedLaunch> keep(const LoadedCase& loaded, std::vector<ArrayRecord> inputs,
                                          const LaunchCheck& check);

  // In place of upload().
  [[nodiscard]] const std::vector<ArrayRecord>& restore_inputs(const LoadedCase& loaded) const;
  // Null unless the launch that has just ended left every buffer and guard zone as this one did.
  const LaunchCheck* verdict_on(LoadedCase& loaded) const;

 private:
  // Where each buffer's content lies in memory_.
  struct Place {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
  };

  std::shared_ptr<std::byte> memory_;
  std::vector<Place> places_;
  std::vector<ArrayRecord> inputs_;
  LaunchCheck check_;
};

}  // namespace gridrun
