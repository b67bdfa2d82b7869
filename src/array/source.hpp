// The interface through which every array's elements are read.
#pragma once

#include <cstdint>
#include <memory>

#include "numeric/element.hpp"

namespace gridrun {

// The elements of one array, of one dtype, in C order. Any part can be read at any time and by
// several threads at once, so that big arrays can flow in chunks.
class Source {
 public:
  virtual ~Source() = default;
  // Fills `into` with the elements from index `first` on.
  virtual void read(std::uint64_t first, Bytes into) const = 0;
};

using SharedSource = std::shared_ptr<const Source>;

}  // namespace gridrun
