// The global memory of one interpreted device. One thread at a time may use it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptx/finding.hpp"
#include "ptx/region.hpp"

namespace gridrun::ptx {

// Who made an allocation decides who may free it.
enum class Owner : std::uint8_t { runtime, managed, pinned, registered, heap, module, caller };

// Of an allocation that holds the value of a graph's condition.
inline constexpr std::string_view condition_name = "a graph's condition";

struct Allocation : Region {
  Owner owner = Owner::runtime;
  bool freed = false;
  ZeroedArray<std::byte> own_data;
  ZeroedArray<ByteState> own_states;

  [[nodiscard]] bool holds(Address first, std::uint64_t bytes) const {
    return !freed && first - address <= size && bytes <= size - (first - address);
  }
  void mark_set(std::uint64_t offset, std::uint64_t bytes);
  void mark_never_written();
  void copy_states(std::uint64_t offset, const Allocation& from, std::uint64_t from_offset,
                   std::uint64_t bytes);
};

// Where an unset value came from.
struct Origin {
  Party read;
  std::string what;  // "shared 'slot'[8] is read before anything is written to it"
  std::string array;
  std::uint64_t block = 0;
  bool raced = false;  // the value is set, but a race decided it
};

class Memory {
 public:
  // Managed and pinned memory has an address that the host can use too, and counts as set. The
  // rest starts as never written. Throws std::bad_alloc.
  Allocation& allocate(std::string name, std::uint64_t size, Owner owner);
  // Makes the caller's bytes device memory, all set. Registered memory keeps its address.
  Allocation& adopt(std::string name, std::span<std::byte> bytes, Owner owner = Owner::caller);
  void release(Allocation& allocation);
  // Gives released device memory its address back, as never written. Throws std::bad_alloc.
  void renew(Allocation& allocation);

  // The allocation that an address belongs to or has strayed from; it may have been freed.
  [[nodiscard]] Allocation* find(Address address) const {
    const std::uint64_t number = (address - first_global_window) >> window_bits;
    return number < windows_.size() ? windows_[number].get() : find_on_host(address);
  }
  [[nodiscard]] std::vector<Allocation*> live_allocations() const;
  [[nodiscard]] std::uint64_t bytes_owned_by(Owner owner) const;

  // Safe on several threads. Of the origins at one line and array, that of the lowest block is
  // kept.
  ByteState add_origin(Origin origin);
  [[nodiscard]] Origin origin(ByteState state) const;
  // Lets unrelated work start afresh. Unset values that memory still holds count as never written.
  void forget_origins();
  // A finding for each origin of the unset values that a kernel has stored in these bytes.
  [[nodiscard]] std::vector<Finding> unset_values_in(const Allocation& allocation,
                                                     std::uint64_t offset,
                                                     std::uint64_t bytes) const;

 private:
  Allocation& add(std::unique_ptr<Allocation> allocation, bool on_host);
  [[nodiscard]] Allocation* find_on_host(Address address) const;

  std::vector<std::unique_ptr<Allocation>> windows_;  // never reused, so a stale address is known
  std::map<Address, std::unique_ptr<Allocation>> on_host_;
  std::map<Owner, std::uint64_t> owned_bytes_;
  mutable std::mutex origins_mutex_;
  std::vector<Origin> origins_;
};

}  // namespace gridrun::ptx
