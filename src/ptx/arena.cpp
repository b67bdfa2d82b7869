#include "ptx/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "ptx/addresses.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace gridrun::ptx {
namespace {

constexpr std::size_t huge_page = 2 << 20;
// A small launch should not pay for clearing a huge page.
constexpr std::size_t small_chunks = 4;

// Lets the address sanitizer see an overrun from one piece into the next.
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t gap = line_pair;
void forbid(void* start, std::size_t bytes) { __asan_poison_memory_region(start, bytes); }
#else
constexpr std::size_t gap = 0;
void forbid(void*, std::size_t) {}
#endif

std::size_t piece_size(std::size_t bytes) {
  return round_up(std::max(bytes, line_pair), line_pair);
}

}  // namespace

void* Arena::do_allocate(std::size_t bytes, std::size_t) {
  const std::size_t size = piece_size(bytes);
  if (size > largest_piece) return operator new(size, std::align_val_t{line_pair});
  if (Spare*& spare = spares_[size / line_pair]) return std::exchange(spare, spare->next);
  if (size + gap > unused_.size()) add_chunk();
  forbid(unused_.data() + size, gap);
  return std::exchange(unused_, unused_.subspan(size + gap)).data();
}

void Arena::do_deallocate(void* piece, std::size_t bytes, std::size_t) {
  const std::size_t size = piece_size(bytes);
  if (size > largest_piece) {
    operator delete(piece, std::align_val_t{line_pair});
  } else {
    Spare*& spare = spares_[size / line_pair];
    spare = new (piece) Spare{spare};
  }
}

void Arena::add_chunk() {
  const bool huge = chunks_.size() >= small_chunks;
  const std::size_t size = huge ? huge_page : largest_piece + gap;
  std::unique_ptr<std::byte, Free> chunk(
      static_cast<std::byte*>(std::aligned_alloc(huge ? huge_page : line_pair, size)));
  if (!chunk) throw std::bad_alloc();
  if (huge) madvise(chunk.get(), size, MADV_HUGEPAGE);
  unused_ = {chunks_.emplace_back(std::move(chunk)).get(), size};
}

}  // namespace gridrun::ptx
