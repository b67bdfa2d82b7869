#include "device/cpu/cpu_memory.hpp"

#include <emmintrin.h>

#include "base/host.hpp"
#include "base/parallel.hpp"

namespace gridrun {

CpuMemory::CpuMemory() : streams_(thread_count()) {}

std::vector<Bytes> CpuMemory::allocate(std::span<const std::uint64_t> sizes, bool /*exact*/) {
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
  in_use_ = arena_.bytes().first(total);
  std::vector<Bytes> blocks(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) blocks[i] = in_use_.subspan(offsets[i], sizes[i]);
  return blocks;
}

std::shared_ptr<std::byte> CpuMemory::allocate_spare(std::uint64_t bytes) {
  if (bytes == 0 || bytes > available_host_memory() / spare_parts) return nullptr;
  const auto block = std::make_shared<HostMemory>(bytes);
  return {block, block->bytes().data()};
}

std::uint64_t CpuMemory::free_bytes(std::uint64_t enough) {
  // Small cases skip the look at /proc. Large ones start afresh, to leave the host its memory.
  if (enough < (16 << 20)) return enough;
  arena_ = {};
  in_use_ = {};
  return available_host_memory();
}

std::optional<std::uint64_t> CpuMemory::first_difference(const std::byte* left,
                                                         const std::byte* right,
                                                         std::uint64_t bytes) {
  if (std::equal(left, left + bytes, right)) return std::nullopt;
  return std::mismatch(left, left + bytes, right).first - left;
}

void CpuMemory::mark(std::span<const Marking> markings) {
  for (const auto& [place, pattern, value] : markings) {
    if (pattern.empty()) std::ranges::fill(place, value);
    std::ranges::copy(pattern, place.begin());
  }
}

const std::byte* CpuMemory::first_changed(std::span<const Marking> markings) {
  for (const Marking& marking : markings) {
    const Bytes place = marking.place;
    if (marking.pattern.empty()) {
      const auto found = std::ranges::find_if(place, [&](auto it) { return it != marking.value; });
      if (found != place.end()) return &*found;
    } else if (const auto at =
                   first_difference(place.data(), marking.pattern.data(), place.size())) {
      return &place[*at];
    }
  }
  return nullptr;
}

void CpuMemory::flush_cache() const {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t task_bytes = 1 << 20;
  parallel_for(ceil_div(in_use_.size(), task_bytes), [&](std::uint64_t task, unsigned) {
    const std::size_t end = std::min(in_use_.size(), (task + 1) * task_bytes);
    for (std::size_t at = task * task_bytes; at < end; at += line_bytes) _mm_clflush(&in_use_[at]);
    _mm_mfence();
  });
}

}  // namespace gridrun
