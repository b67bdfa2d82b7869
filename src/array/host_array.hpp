// Arrays that are held whole in host memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "array/source.hpp"
#include "base/shape.hpp"

namespace gridrun {

// Uninitialised memory on a 256-byte boundary.
class HostMemory {
 public:
  HostMemory() = default;
  explicit HostMemory(std::uint64_t size);
  [[nodiscard]] Bytes bytes() const { return {start_.get(), size_}; }

 private:
  struct Free {
    void operator()(std::byte* start) const { std::free(start); }
  };
  std::unique_ptr<std::byte, Free> start_;
  std::uint64_t size_ = 0;
};

// A whole array in memory.
class HostArray : public Source {
 public:
  HostArray(Dtype dtype, Shape shape);

  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Bytes bytes() { return memory_.bytes(); }
  [[nodiscard]] ConstBytes bytes() const { return memory_.bytes(); }
  [[nodiscard]] Number at(std::uint64_t index) const { return element_at(dtype_, bytes(), index); }

  void read(std::uint64_t first, Bytes into) const override;

 private:
  Dtype dtype_;
  Shape shape_;
  HostMemory memory_;
};

using SharedArray = std::shared_ptr<const HostArray>;

// Reads all of `source`, on all cores.
std::shared_ptr<HostArray> materialise(const Source& source, Dtype dtype, const Shape& shape);

}  // namespace gridrun
