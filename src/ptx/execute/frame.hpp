// One call of a function by some lanes of a warp: its registers and its local memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ptx/arena.hpp"
#include "ptx/decode/kernel.hpp"
#include "ptx/region.hpp"

namespace gridrun::ptx {

// The lanes in which a register holds an unset value, and where the latest of those came from.
struct Unset {
  LaneMask lanes = 0;
  ByteState origin = is_set;

  void assign(Unset value, LaneMask where) {
    assign_lanes(lanes, value.lanes, where);
    if ((value.lanes & where) != 0) origin = value.origin;
  }
  Unset& operator|=(Unset other) {
    assign(other, other.lanes);
    return *this;
  }
};

// Each lane has `size` bytes, one lane after another.
struct LocalArea : Region {
  LocalArea() = default;
  explicit LocalArea(Arena& arena) : own_data(&arena), own_states(&arena) {}

  std::uint64_t lane_stride = 0;
  std::pmr::vector<std::byte> own_data;
  std::pmr::vector<ByteState> own_states;
};

class alignas(line_pair) Frame {
 public:
  Frame(const Function& called, Arena& arena);

  // Clears everything, so that a run never depends on what used the frame before.
  void start(LaneMask calling_lanes, Frame* calling_frame);

  template <class T>
  [[nodiscard]] T* row(Slot slot) const {
    return reinterpret_cast<T*>(registers_ + slot.offset);
  }
  [[nodiscard]] LaneMask& predicate(Slot slot) const { return *row<LaneMask>(slot); }
  [[nodiscard]] std::uint64_t value(Slot slot, unsigned lane) const {
    return slot.wide() ? row<std::uint64_t>(slot)[lane] : row<std::uint32_t>(slot)[lane];
  }
  void set(Slot slot, unsigned lane, std::uint64_t value) const {
    if (slot.wide()) {
      row<std::uint64_t>(slot)[lane] = value;
    } else {
      row<std::uint32_t>(slot)[lane] = static_cast<std::uint32_t>(value);
    }
  }
  void fill(Slot slot, LaneMask where, std::uint64_t value) const;
  Unset& unset(Slot slot) { return unset_[slot.number]; }

  // Where a lane's local arrays end. `locals` grows to the highest end that any lane has had.
  [[nodiscard]] std::uint64_t stack_top(unsigned lane) const {
    return stack_tops_.empty() ? function.local_bytes : stack_tops_[lane];
  }
  void set_stack_top(unsigned lane, std::uint64_t top);

  // Where one lane's copy of an argument or a result lies; a register has no states.
  [[nodiscard]] std::byte* data_of(const Passed& passed, unsigned lane) const;
  [[nodiscard]] ByteState* states_of(const Passed& passed, unsigned lane) const;
  [[nodiscard]] std::uint64_t digest() const;

  const Function& function;
  LaneMask lanes = 0;  // none if the frame is free
  Frame* caller = nullptr;
  std::uint32_t return_to = 0;
  std::span<const Passed> results_to;  // in the caller
  unsigned depth = 0;
  std::uint64_t stack_bytes = 0;  // with those of its callers
  LocalArea parameters;
  LocalArea locals;

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  std::pmr::vector<Line> storage_;
  std::byte* registers_;
  std::pmr::vector<Unset> unset_;
  std::vector<std::uint64_t> stack_tops_;  // empty until there is an `alloca`
};

}  // namespace gridrun::ptx
