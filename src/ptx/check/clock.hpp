// A sparse vector clock: for some blocks, warps and threads, the time before which their accesses
// are known to have happened.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace gridrun::ptx {

// A trie whose nodes never change, so copies are free, and joining two clocks with a common past
// costs only what they differ by. A lock that a million threads pass through needs both.
class Clock {
 public:
  using Key = std::uint64_t;

  [[nodiscard]] bool empty() const { return !root_; }
  // True for copies. Equal clocks that were made apart need not be each other.
  [[nodiscard]] bool is(const Clock& other) const { return root_ == other.root_; }
  [[nodiscard]] std::uint64_t time_of(Key key) const;  // 0 if unknown
  void advance(Key key, std::uint64_t time);
  void join(const Clock& other) {
    const Tree& tree = other.root_;
    if (!tree || tree == root_ || tree == last_joined_[0] || tree == last_joined_[1]) return;
    last_joined_ = {tree, last_joined_[0]};
    root_ = joined(root_, tree);
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree joined(const Tree& a, const Tree& b);

  Tree root_;
  // A warp that polls joins the same clocks each time round: a flag's for its block and its device.
  std::array<Tree, 2> last_joined_;
};

}  // namespace gridrun::ptx
