// A warp's loads and stores, in any state space, with all their checks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ptx/check/races.hpp"
#include "ptx/decode/decoder.hpp"
#include "ptx/execute/warp.hpp"

namespace gridrun::ptx {

inline constexpr unsigned widest_access = 16;

// Each lane touches `size` bytes, a power of two, at its own generic address.
struct Access {
  Access(const Site& own_site, Space own_space, unsigned own_size, LaneMask own_lanes)
      : site(own_site), space(own_space), size(own_size), lanes(own_lanes) {}
  Access(Warp& warp, const AddressOperand& operand, const Site& own_site, unsigned own_size,
         LaneMask own_lanes);

  const Site& site;
  Space space;  // as the instruction states it
  unsigned size;
  LaneMask lanes;
  alignas(64) Lanes<Address> addresses;
};

Address generic_address(Space space, Address address);

// In both of these, lane i's part starts at i * size.
using AccessBytes = std::array<std::byte, std::size_t{warp_size} * widest_access>;
struct AccessStates {
  LaneMask unset_lanes = 0;  // the others' bytes are all set, whatever `states` says
  std::array<ByteState, std::size_t{warp_size} * widest_access> states;

  // The value at `offset` of each lane's `size` bytes is unset only if all its bytes are: code
  // copies structures with their padding.
  [[nodiscard]] Unset unset_at(unsigned size, unsigned offset, unsigned bytes) const;
  void mark(unsigned size, unsigned offset, unsigned bytes, Unset unset);
};

// Only the lanes of the access are read from, or written to, `bytes`.
void load(Warp& warp, const Access& access, std::byte* bytes, AccessStates& states);
void store(Warp& warp, const Access& access, const std::byte* bytes, const AccessStates& states);

// For an instruction that changes memory itself. Finds those of `lanes` that are in the same array
// as the first; stops the launch at a stray or misaligned address.
void locate(Warp& warp, const Access& access, LaneMask lanes, Span& span);
// Race checks and flags, once the span's bytes have been read or written.
void finish_access(Warp& warp, const Span& span, LaneMask unchanged);
// The origin of what a lane reads from bytes that were never written.
ByteState origin_of_read(Warp& warp, const Span& span, unsigned lane);

}  // namespace gridrun::ptx
