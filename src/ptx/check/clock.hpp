// A sparse vector clock: for some blocks, warps and threads, the time before which their accesses
// are known to have happened.
#pragma once

#include <cstdint>
#include <memory>

namespace gridrun::ptx {

// A trie whose nodes never change, so copies are free, and joining two clocks with a common past
// costs only what they differ by. A lock that a million threads pass through needs both.
class Clock {
 public:
  using Key = std::uint64_t;

  [[nodiscard]] bool empty() const { return !root_; }
  [[nodiscard]] std::uint64_t time_of(Key key) const;  // 0 if unknown
  void advance(Key key, std::uint64_t time);
  void join(const Clock& other) {
    if (other.root_ && other.root_ != root_) root_ = joined(root_, other.root_);
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree joined(const Tree& a, const Tree& b);

  Tree root_;
};

}  // namespace gridrun::ptx
