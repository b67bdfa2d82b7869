#pragma once

#include <memory>
#include <new>

#include "array/source.hpp"

namespace gridrun {

// Memory that the threads which fill it touch first: a vector would clear it all on one core.
class UninitialisedBytes {
 public:
  explicit UninitialisedBytes(std::size_t size)
      : data_(static_cast<std::byte*>(operator new(size))), size_(size) {}

  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }

 private:
  struct Delete {
    void operator()(std::byte* data) const { operator delete(data); }
  };

  std::unique_ptr<std::byte, Delete> data_;
  std::size_t size_;
};

// The elements that were parsed from a text file.
class ParsedSource : public Source {
 public:
  ParsedSource(UninitialisedBytes elements, Dtype dtype)
      : elements_(std::move(elements)), element_size_(size_of(dtype)) {}

  void read(std::uint64_t first, Bytes into) const override {
    if (into.empty()) return;
    std::memcpy(into.data(), &elements_.bytes()[first * element_size_], into.size());
  }

 private:
  UninitialisedBytes elements_;
  std::size_t element_size_;
};

}  // namespace gridrun
