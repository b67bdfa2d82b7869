#include "ptx/check/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace gridrun::ptx {
namespace {

constexpr std::size_t huge_page = 2 << 20;
// A small launch should not pay for clearing a huge page.
constexpr std::size_t small_chunks = 4;

unsigned size_bits_of(std::size_t bytes) { return std::bit_width(std::max(bytes, line_pair) - 1); }

}  // namespace

void* Arena::take_bytes(std::size_t bytes) {
  const unsigned bits = size_bits_of(bytes);
  if (Spare*& spare = spares_.at(bits)) return std::exchange(spare, spare->next);
  const std::size_t size = std::size_t{1} << bits;
  if (size > unused_.size()) add_chunk();
  return std::exchange(unused_, unused_.subspan(size)).data();
}

void Arena::give_back_bytes(void* piece, std::size_t bytes) {
  Spare*& spare = spares_.at(size_bits_of(bytes));
  spare = new (piece) Spare{spare};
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
