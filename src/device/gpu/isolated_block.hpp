// GPU memory with nothing mapped on either side of it, so that a far stray access faults instead
// of landing in another array.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "device/gpu/cuda_handles.hpp"

namespace gridrun {

class IsolatedBlock {
 public:
  // Sizes are whole pages, as the driver hands them out.
  static constexpr std::uint64_t page_bytes = 2 << 20;

  // An ordinary allocation where the driver does not allow mapping.
  IsolatedBlock(int gpu, std::uint64_t bytes);
  IsolatedBlock(const IsolatedBlock&) = delete;
  IsolatedBlock& operator=(const IsolatedBlock&) = delete;
  ~IsolatedBlock();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  bool map(int gpu, std::uint64_t bytes);

  Bytes bytes_;
  unsigned long long reserved_ = 0;  // the first address of the gap before it
  GpuAllocation ordinary_;
};

}  // namespace gridrun
