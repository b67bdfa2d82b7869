// A case's arrays in a device's memory, each between two guard zones.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "case/case.hpp"
#include "verify/guard.hpp"
#include "verify/mismatches.hpp"
#include "verify/poison.hpp"

namespace gridrun {

// The zones before and after an array, where they changed.
using GuardChanges = std::array<std::optional<Mismatches>, 2>;

// The case's buffers come first, in order. Then come the copies that the checks need, and a
// built-in's workspace.
struct GuardedArray {
  std::string name;
  Dtype dtype = Dtype::u8;
  Shape shape;
  GuardValues guards = GuardValues::finite;
  std::byte* start = nullptr;
  Bytes slack;  // what its block has beyond the second zone

  [[nodiscard]] std::uint64_t bytes() const { return element_count(shape) * size_of(dtype); }
};

// A write that jumped an array's guard zone.
struct FarWrite {
  std::size_t array = 0;
  std::uint64_t index = 0;
};

struct StrayWrites {
  std::vector<GuardChanges> guards;  // none, or one for each of DeviceBuffers::arrays()
  std::optional<FarWrite> far;
};

class DeviceBuffers {
 public:
  // Throws CaseFailure before it allocates if the device lacks the memory. Without `guarded`, each
  // array is an allocation of its exact size, for a sanitizer to watch.
  DeviceBuffers(Device& device, const Case& spec, bool guarded);

  [[nodiscard]] const BufferPointers& pointers() const { return pointers_; }
  [[nodiscard]] const std::vector<GuardedArray>& arrays() const { return arrays_; }
  [[nodiscard]] std::byte* start(std::size_t buffer) const { return pointers_.buffers[buffer]; }
  // Where an input is uploaded to: for one that is updated in place, the copy that restores it.
  [[nodiscard]] std::byte* original(std::size_t buffer) const;
  // Room for a copy of an output, in a case that is timed or soaked.
  [[nodiscard]] std::byte* verified_copy(std::size_t buffer) const;

  void set_guards() const;
  // Gives one zone other, finite values, to see whether a result depends on it.
  void vary_guard(std::size_t array, std::size_t side) const;
  [[nodiscard]] StrayWrites find_stray_writes() const;

  // Restores what is updated in place, and fills the other outputs with `poison`.
  void reset_outputs(std::optional<Poison> poison, CopyStream& stream) const;
  void poison_workspace(CopyStream& stream) const;

 private:
  std::size_t add(GuardedArray array);
  [[nodiscard]] Marking guard_zone(std::size_t array, std::size_t side) const;
  [[nodiscard]] GuardChanges check_guards(std::size_t array) const;
  [[nodiscard]] std::optional<FarWrite> find_far_write() const;

  std::span<const Buffer> buffers_;
  Memory& memory_;
  std::vector<Marking> markings_;  // the guard zones and slack of all arrays
  std::vector<GuardedArray> arrays_;
  BufferPointers pointers_;
  // Places in arrays_. The first two have one for each buffer.
  std::vector<std::size_t> originals_;
  std::vector<std::size_t> copies_;
  std::optional<std::size_t> workspace_;
};

}  // namespace gridrun
