// An array in any state space, with a record of which of its bytes hold a value.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>

#include "ptx/addresses.hpp"
#include "ptx/syntax/syntax.hpp"

namespace gridrun::ptx {

// Any other state marks a copy of an unset value, and is the number of its `Origin`.
using ByteState = std::uint8_t;
inline constexpr ByteState never_written = 0;
inline constexpr ByteState is_set = 1;

// Zeroed bytes that take no memory until they are touched. Throws std::bad_alloc.
template <class T>
class ZeroedArray {
 public:
  ZeroedArray() = default;
  explicit ZeroedArray(std::size_t count)
      : items_(static_cast<T*>(std::calloc(count + 1, sizeof(T)))) {
    if (!items_) throw std::bad_alloc();
  }
  [[nodiscard]] T* get() const { return items_.get(); }

 private:
  struct Free {
    void operator()(T* items) const { std::free(static_cast<void*>(items)); }
  };
  std::unique_ptr<T, Free> items_;
};

class Shadow;

// How the running launch has used a global array. One that is only read needs no race checks.
enum class Use : std::uint8_t { untouched, only_read, watched };

struct Region {
  std::string name;  // "shared 'tile'"
  Space space = Space::global;
  Address address = 0;
  std::uint64_t size = 0;
  unsigned element_size = 0;  // 0 if unknown
  std::byte* data = nullptr;
  ByteState* states = nullptr;  // null if the host can write here unseen
  // While this is true, `states` is out of date and is not read.
  std::atomic<bool> all_set = false;
  std::uint64_t set_prefix = 0;  // at least so many leading bytes are set
  std::atomic<Use> use = Use::untouched;
  Shadow* shadow = nullptr;

  // Turns `all_set` on if it has become true. All calls together cost one pass over `states`.
  void note_if_all_set();
  // Call before giving any byte a state other than `is_set`.
  void allow_unset();
  // "shared 'tile'[3]", where the element's size is `access_size` if nothing better is known.
  [[nodiscard]] std::string element_name(std::int64_t offset, unsigned access_size) const;
};

}  // namespace gridrun::ptx
