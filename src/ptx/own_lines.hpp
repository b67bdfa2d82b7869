// Keeps what one host thread writes out of the cache lines that others read. malloc would put it
// in the gaps between the decoded instructions.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "ptx/addresses.hpp"

namespace gridrun::ptx {

// Processors fetch cache lines two at a time.
inline constexpr std::size_t line_pair = 128;

template <class T>
struct OwnLinesAllocator {
  using value_type = T;

  OwnLinesAllocator() = default;
  template <class Other>
  explicit OwnLinesAllocator(const OwnLinesAllocator<Other>&) {}

  static T* allocate(std::size_t count) {
    return static_cast<T*>(operator new(round_up(count * sizeof(T), line_pair),
                                        std::align_val_t{line_pair}));
  }
  static void deallocate(T* items, std::size_t) {
    operator delete(items, std::align_val_t{line_pair});
  }
  bool operator==(const OwnLinesAllocator&) const = default;
};

template <class T>
using OwnLines = std::vector<T, OwnLinesAllocator<T>>;

}  // namespace gridrun::ptx
