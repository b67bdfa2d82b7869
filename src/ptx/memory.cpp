#include "ptx/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstring>

namespace gridrun::ptx {
namespace {

// Left unused on both sides of memory that has a host address, so that an overrun finds no
// neighbour. It is never touched, and so costs addresses only.
constexpr std::uint64_t host_margin = 1 << 20;
constexpr std::uint64_t host_alignment = 4096;
constexpr unsigned first_origin = is_set + 1;
constexpr std::size_t most_origins = 256 - first_origin;

}  // namespace

void Allocation::mark_set(std::uint64_t offset, std::uint64_t bytes) {
  if (bytes == size) all_set = true;
  if (!all_set) std::memset(states + offset, is_set, bytes);
}

void Allocation::mark_never_written() {
  own_states = ZeroedArray<ByteState>(size);
  states = own_states.get();
  set_prefix = 0;
  all_set = false;
}

void Allocation::copy_states(std::uint64_t offset, const Allocation& from,
                             std::uint64_t from_offset, std::uint64_t bytes) {
  if (from.all_set || !states) {
    mark_set(offset, bytes);
    return;
  }
  allow_unset();
  std::memmove(states + offset, from.states + from_offset, bytes);
}

Allocation& Memory::allocate(std::string name, std::uint64_t size, Owner owner) {
  if (size > largest_allocation) throw std::bad_alloc();
  auto allocation = std::make_unique<Allocation>();
  allocation->name = std::move(name);
  allocation->size = size;
  allocation->owner = owner;
  const bool on_host = owner == Owner::managed || owner == Owner::pinned;
  allocation->own_data = ZeroedArray<std::byte>(size + (on_host ? 2 * host_margin : 0));
  allocation->data = allocation->own_data.get();
  if (on_host) {
    allocation->data +=
        host_margin - (reinterpret_cast<Address>(allocation->data) % host_alignment);
  }
  return add(std::move(allocation), on_host);
}

Allocation& Memory::adopt(std::string name, std::span<std::byte> bytes, Owner owner) {
  if (bytes.size() > largest_allocation) throw std::bad_alloc();
  auto allocation = std::make_unique<Allocation>();
  allocation->name = std::move(name);
  allocation->size = bytes.size();
  allocation->owner = owner;
  allocation->data = bytes.data();
  Allocation& added = add(std::move(allocation), owner == Owner::registered);
  added.all_set = true;
  return added;
}

Allocation& Memory::add(std::unique_ptr<Allocation> allocation, bool on_host) {
  Allocation& added = *allocation;
  if (on_host) {
    added.address = reinterpret_cast<Address>(added.data);
    added.all_set = true;
    std::erase_if(on_host_, [&](const auto& entry) {
      const Allocation& old = *entry.second;
      return old.freed && old.address <= added.address + added.size &&
             added.address <= old.address + old.size;
    });
    on_host_[added.address] = std::move(allocation);
  } else {
    added.address = first_global_window + (windows_.size() * window_size) + largest_allocation;
    added.mark_never_written();
    windows_.push_back(std::move(allocation));
  }
  owned_bytes_[added.owner] += added.size;
  return added;
}

void Memory::renew(Allocation& allocation) {
  allocation.own_data = ZeroedArray<std::byte>(allocation.size);
  allocation.data = allocation.own_data.get();
  allocation.mark_never_written();
  allocation.freed = false;
  owned_bytes_[allocation.owner] += allocation.size;
}

void Memory::release(Allocation& allocation) {
  owned_bytes_[allocation.owner] -= allocation.size;
  allocation.freed = true;
  allocation.all_set = true;
  allocation.own_data = {};
  allocation.own_states = {};
  allocation.data = nullptr;
  allocation.states = nullptr;
}

Allocation* Memory::find_on_host(Address address) const {
  Allocation* nearest = nullptr;
  std::uint64_t least = host_margin - host_alignment;
  const auto after = on_host_.upper_bound(address);
  if (after != on_host_.end() && after->first - address < least) {
    nearest = after->second.get();
    least = after->first - address;
  }
  if (after != on_host_.begin()) {
    Allocation* before = std::prev(after)->second.get();
    if (address < before->address + before->size + least) nearest = before;
  }
  return nearest;
}

std::vector<Allocation*> Memory::live_allocations() const {
  std::vector<Allocation*> live;
  for (const auto& allocation : windows_) {
    if (!allocation->freed) live.push_back(allocation.get());
  }
  for (const auto& [address, allocation] : on_host_) {
    if (!allocation->freed) live.push_back(allocation.get());
  }
  return live;
}

std::uint64_t Memory::bytes_owned_by(Owner owner) const {
  const auto found = owned_bytes_.find(owner);
  return found == owned_bytes_.end() ? 0 : found->second;
}

ByteState Memory::add_origin(Origin origin) {
  const std::scoped_lock lock(origins_mutex_);
  auto known = std::ranges::find_if(origins_, [&](const Origin& other) {
    return other.read.line == origin.read.line && other.read.file == origin.read.file &&
           other.array == origin.array && other.raced == origin.raced;
  });
  if (known != origins_.end()) {
    if (origin.block < known->block) *known = std::move(origin);
  } else if (origins_.size() < most_origins) {
    if (origins_.size() + 1 == most_origins) origin = {.what = "memory is read before it is set"};
    known = origins_.insert(known, std::move(origin));
  } else {
    --known;
  }
  return first_origin + (known - origins_.begin());
}

Origin Memory::origin(ByteState state) const {
  const std::scoped_lock lock(origins_mutex_);
  return origins_.at(state - first_origin);
}

void Memory::forget_origins() {
  if (origins_.empty()) return;
  origins_.clear();
  for (const Allocation* allocation : live_allocations()) {
    if (allocation->all_set) continue;
    std::ranges::replace_if(
        std::span(allocation->states, allocation->size),
        [](ByteState state) { return state >= first_origin; }, never_written);
  }
}

std::vector<Finding> Memory::unset_values_in(const Allocation& allocation, std::uint64_t offset,
                                             std::uint64_t bytes) const {
  std::vector<Finding> findings;
  if (allocation.all_set) return findings;
  std::bitset<256> seen;
  for (std::uint64_t at = offset; at < offset + bytes; ++at) {
    const ByteState state = allocation.states[at];
    if (state < first_origin || seen[state]) continue;
    seen[state] = true;
    const Origin from = origin(state);
    const std::string element = allocation.element_size == 0
                                    ? fmt::format("byte {} of {}", at, allocation.name)
                                    : allocation.element_name(static_cast<std::int64_t>(at), 1);
    findings.push_back({FindingKind::uninitialized,
                        fmt::format("{}, and the value reaches {}", from.what, element),
                        from.read});
  }
  return findings;
}

}  // namespace gridrun::ptx
