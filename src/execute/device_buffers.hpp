// A case's buffers in a device's memory, each between two guard zones.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "case/case.hpp"
#include "verify/mismatches.hpp"
#include "verify/poison.hpp"

namespace gridrun {

// The zones before and after a buffer, where they changed.
using GuardChanges = std::array<std::optional<Mismatches>, 2>;

class DeviceBuffers {
 public:
  // Throws CaseFailure before it allocates if the device lacks the memory. Without `guarded`, each
  // buffer is an allocation of its exact size, for a sanitizer to watch.
  DeviceBuffers(Device& device, const Case& spec, bool guarded);

  [[nodiscard]] const BufferPointers& pointers() const { return pointers_; }
  [[nodiscard]] std::byte* start(std::size_t buffer) const { return pointers_.buffers[buffer]; }
  // Where an input is uploaded to: for one that is updated in place, the copy that restores it.
  [[nodiscard]] std::byte* original(std::size_t buffer) const;
  // Room for a copy of an output, in a case that soaks.
  [[nodiscard]] std::byte* verified_copy(std::size_t buffer) const { return copies_[buffer]; }

  void set_guards(std::size_t buffer, CopyStream& stream) const;
  [[nodiscard]] GuardChanges check_guards(std::size_t buffer, CopyStream& stream) const;
  // Restores what is updated in place, and fills the other outputs with `poison`.
  void reset_outputs(std::optional<Poison> poison, CopyStream& stream) const;

 private:
  [[nodiscard]] std::byte* guard_zone(std::size_t buffer, std::size_t side) const;

  std::span<const Buffer> buffers_;
  bool guarded_;
  BufferPointers pointers_;
  std::vector<std::byte*> originals_;
  std::vector<std::byte*> copies_;
};

}  // namespace gridrun
