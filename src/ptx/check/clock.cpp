#include "ptx/check/clock.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gridrun::ptx {

struct Clock::Node {
  Key key;  // for a fork, any key below it
  Key bit;  // the highest bit in which the keys below differ; 0 for a leaf
  std::uint64_t time;
  std::array<Tree, 2> sides;

  [[nodiscard]] std::size_t side_of(Key other) const { return (other & bit) != 0 ? 1 : 0; }
};

std::uint64_t Clock::time_of(Key key) const {
  const Node* node = root_.get();
  while (node && node->bit != 0) node = node->sides[node->side_of(key)].get();
  return node && node->key == key ? node->time : 0;
}

void Clock::advance(Key key, std::uint64_t time) {
  if (time > time_of(key)) root_ = joined(root_, std::make_shared<Node>(Node{key, 0, time, {}}));
}

Clock::Tree Clock::joined(const Tree& a, const Tree& b) {
  if (!a || a == b) return b;
  if (a->bit < b->bit) return joined(b, a);
  const Key difference = std::bit_floor(a->key ^ b->key);
  Node fork = *a;
  if (difference > a->bit) {
    fork.bit = difference;
    fork.sides[fork.side_of(a->key)] = a;
    fork.sides[fork.side_of(b->key)] = b;
  } else if (a->bit == 0) {
    if (a->time == b->time) return std::min(a, b);
    return a->time > b->time ? a : b;
  } else if (a->bit == b->bit) {
    fork.sides = {joined(a->sides[0], b->sides[0]), joined(a->sides[1], b->sides[1])};
  } else {
    Tree& side = fork.sides[fork.side_of(b->key)];
    side = joined(side, b);
  }
  const bool is_a = fork.bit == a->bit && fork.sides == a->sides;
  const bool is_b = fork.bit == b->bit && fork.sides == b->sides;
  // Of two equal trees everyone takes the same one, or each later join would walk both again.
  if (is_a && is_b) return std::min(a, b);
  if (is_a || is_b) return is_a ? a : b;
  return std::make_shared<Node>(std::move(fork));
}

}  // namespace gridrun::ptx
