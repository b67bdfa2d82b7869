#include "ptx/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "ptx/addresses.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::size_t huge_page = 2 << 20;
// A small launch should not pay for clearing a huge page.
constexpr std::size_t small_chunks = 4;

std::size_t piece_size(std::size_t bytes) {
  return round_up(std::max(bytes, line_pair), line_pair);
}

}  // namespace

void* Arena::do_allocate(std::size_t bytes, std::size_t) {
  const std::size_t size = piece_size(bytes);
  if (size > largest_piece) return operator new(size, std::align_val_t{line_pair});
  if (Spare*& spare = spares_[size / line_pair]) return std::exchange(spare, spare->next);
  if (size > unused_.size()) add_chunk();
  return std::exchange(unused_, unused_.subspan(size)).data();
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
  const std::size_t size = huge ? huge_page : largest_piece;
  std::unique_ptr<std::byte, Free> chunk(
      static_cast<std::byte*>(std::aligned_alloc(huge ? huge_page : line_pair, size)));
  if (!chunk) throw std::bad_alloc();
  if (huge) madvise(chunk.get(), size, MADV_HUGEPAGE);
  unused_ = {chunks_.emplace_back(std::move(chunk)).get(), size};
}

}  // namespace gridrun::ptx
