// Stretches of raw memory, and their view as elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace gridrun {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

template <class T>
std::span<T> elements_of(Bytes bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
std::span<const T> elements_of(ConstBytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Not ranges::copy, which in libstdc++ 12 moves these one byte at a time.
inline void copy_bytes(ConstBytes from, std::byte* to) {
  std::copy_n(from.data(), from.size(), to);
}

}  // namespace gridrun
