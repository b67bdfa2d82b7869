// Memory for the records that one host thread makes during a launch. With malloc, threads would
// queue for the kernel at every few pages, and one of them would have to free each record.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "ptx/own_lines.hpp"

namespace gridrun::ptx {

class alignas(line_pair) Arena {
 public:
  static constexpr std::size_t largest_piece = 1 << 16;

  // The items have no values yet. Throws std::bad_alloc.
  template <class T>
  std::span<T> take(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return {static_cast<T*>(take_bytes(count * sizeof(T))), count};
  }
  // The items may come from another arena, if that lives as long as this one is used.
  template <class T>
  void give_back(std::span<T> items) {
    if (!items.empty()) give_back_bytes(items.data(), items.size_bytes());
  }

 private:
  struct Spare {
    Spare* next;
  };
  struct Free {
    void operator()(std::byte* chunk) const { std::free(chunk); }
  };

  void* take_bytes(std::size_t bytes);
  void give_back_bytes(void* piece, std::size_t bytes);
  void add_chunk();

  std::vector<std::unique_ptr<std::byte, Free>> chunks_;
  std::span<std::byte> unused_;
  std::array<Spare*, 17> spares_{};  // by the logarithm of their size
};

}  // namespace gridrun::ptx
