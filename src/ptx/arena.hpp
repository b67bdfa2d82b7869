// The memory of one host thread during a launch. With malloc, threads would queue for the kernel at
// every few pages, and would write in the gaps between the decoded instructions that all read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <span>
#include <type_traits>
#include <vector>

namespace gridrun::ptx {

// Processors fetch cache lines two at a time, so what a thread writes starts on such a boundary.
inline constexpr std::size_t line_pair = 128;

class alignas(line_pair) Arena final : public std::pmr::memory_resource {
 public:
  static constexpr std::size_t largest_piece = 1 << 16;  // larger ones come from `new`

  // At most `largest_piece` bytes, which need not be given back. The items have no values yet.
  template <class T>
  std::span<T> take(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }
  // The items may come from another arena, if that lives as long as this one is used.
  template <class T>
  void give_back(std::span<T> items) {
    if (!items.empty()) deallocate(items.data(), items.size_bytes());
  }

 private:
  struct Spare {
    Spare* next;
  };
  struct Free {
    void operator()(std::byte* chunk) const { std::free(chunk); }
  };

  void* do_allocate(std::size_t bytes, std::size_t) override;
  void do_deallocate(void* piece, std::size_t bytes, std::size_t) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
  void add_chunk();

  std::vector<std::unique_ptr<std::byte, Free>> chunks_;
  std::span<std::byte> unused_;
  std::array<Spare*, (largest_piece / line_pair) + 1> spares_{};  // by size
};

}  // namespace gridrun::ptx
