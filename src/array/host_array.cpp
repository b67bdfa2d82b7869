#include "array/host_array.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/launch_shape.hpp"
#include "base/parallel.hpp"

namespace gridrun {

HostMemory::HostMemory(std::uint64_t size) : size_(size) {
  constexpr std::uint64_t huge_page = 2 << 20;
  const bool large = size >= 4 * huge_page;
  void* start = nullptr;
  if (posix_memalign(&start, large ? huge_page : 256, std::max<std::uint64_t>(size, 1)) != 0) {
    throw std::bad_alloc();
  }
  // Touching a big array first costs several times more in small pages.
  if (large) madvise(start, size, MADV_HUGEPAGE);
  start_.reset(static_cast<std::byte*>(start));
}

HostArray::HostArray(Dtype dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      memory_(saturating_multiply(element_count(shape_), size_of(dtype))) {}

void HostArray::read(std::uint64_t first, Bytes into) const {
  copy_bytes(bytes().subspan(first * size_of(dtype_), into.size()), into.data());
}

std::shared_ptr<HostArray> materialise(const Source& source, Dtype dtype, const Shape& shape) {
  constexpr std::uint64_t block = 2 << 20;
  auto array = std::make_shared<HostArray>(dtype, shape);
  const Bytes bytes = array->bytes();
  parallel_for(ceil_div(bytes.size(), block), [&](std::uint64_t index, unsigned) {
    const std::uint64_t offset = index * block;
    source.read(offset / size_of(dtype),
                bytes.subspan(offset, std::min(block, bytes.size() - offset)));
  });
  return array;
}

}  // namespace gridrun
