#include "device/cpu/cpu_memory.hpp"

#include "base/host.hpp"
#include "base/parallel.hpp"

namespace gridrun {

CpuMemory::CpuMemory() : streams_(thread_count()) {}

std::vector<std::byte*> CpuMemory::allocate(std::span<const std::uint64_t> sizes, bool /*exact*/) {
  std::vector<std::uint64_t> offsets;
  std::uint64_t total = 0;
  for (const std::uint64_t size : sizes) {
    offsets.push_back(total);
    total = saturating_add(total, saturating_multiply(ceil_div(size, 256), 256));
  }
  if (total > arena_.bytes().size()) {
    arena_ = {};
    arena_ = HostMemory(total);
  }
  std::vector<std::byte*> blocks(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) blocks[i] = arena_.bytes().data() + offsets[i];
  return blocks;
}

std::uint64_t CpuMemory::free_bytes(std::uint64_t enough) {
  // Small cases skip the look at /proc. Large ones start afresh, to leave the host its memory.
  if (enough < (16 << 20)) return enough;
  arena_ = {};
  return available_host_memory();
}

std::optional<std::uint64_t> CpuMemory::first_difference(const std::byte* left,
                                                         const std::byte* right,
                                                         std::uint64_t bytes) {
  if (std::equal(left, left + bytes, right)) return std::nullopt;
  return std::mismatch(left, left + bytes, right).first - left;
}

}  // namespace gridrun
