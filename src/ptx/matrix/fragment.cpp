#include "ptx/matrix/fragment.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "ptx/arithmetic/arithmetic.hpp"

namespace gridrun::ptx::matrix {
namespace {

using arithmetic::lane_count;
using arithmetic::Type;
using Place = std::pair<int, int>;  // row and column

int per_register(const Type& type) { return std::max(32 / type.width, 1); }

// `place` takes a lane, and the number of an element among that lane's.
template <class PlaceOf>
Fragment make_fragment(const Type& type, int rows, int columns, PlaceOf place) {
  const int count = rows * columns / lane_count;
  Fragment fragment{type, rows, columns, count / per_register(type)};
  for (int lane = 0; lane < lane_count; ++lane) {
    for (int i = 0; i < count; ++i) {
      const auto [row, column] = place(lane, i);
      fragment.elements.push_back(
          {static_cast<std::uint8_t>(lane), static_cast<std::uint8_t>(i / per_register(type)),
           static_cast<std::uint8_t>(i % per_register(type) * type.width),
           static_cast<std::uint16_t>(row), static_cast<std::uint16_t>(column)});
    }
  }
  return fragment;
}

// The matrix is cut into tiles of 8 rows, in which four lanes share a row and each holds a `run` of
// neighbours. The tiles are numbered down `height` rows first, then across, then on down.
Fragment tiled(const Type& type, int rows, int columns, int run, int height) {
  const int down = std::min(height, rows) / 8;
  const int across = columns / (4 * run);
  return make_fragment(type, rows, columns, [=](int lane, int i) {
    const int tile = i / run;
    const int tile_row = (tile % down) + (tile / down / across * down);
    const int run_in_row = (4 * (tile / down % across)) + (lane % 4);
    return Place{(8 * tile_row) + (lane / 4), (run_in_row * run) + (i % run)};
  });
}

}  // namespace

Fragment transposed(Fragment fragment) {
  std::swap(fragment.rows, fragment.columns);
  for (Element& element : fragment.elements) std::swap(element.row, element.column);
  return fragment;
}

Shape parse_shape(std::string_view word) {
  const auto after = [&](char letter) {
    return std::stoi(std::string(word.substr(word.find(letter) + 1)));
  };
  return {after('m'), after('n'), after('k')};
}

Fragment mma_fragment(Role role, Shape shape, const Type& type) {
  if (role == Role::a) return tiled(type, shape.m, shape.k, per_register(type), 16);
  if (role == Role::b) return transposed(tiled(type, shape.n, shape.k, per_register(type), 8));
  return tiled(type, shape.m, shape.n, 2, 16);
}

Fragment four_product_fragment(Role role, bool row_major, const Type& type) {
  const auto first_row = [](int lane) { return (lane / 4 % 4 * 8) + (lane / 16 * 4); };
  if (role == Role::c) {
    return make_fragment(type, 32, 8, [&](int lane, int i) {
      if (type.width == 16) return Place{first_row(lane) + (lane % 4), i};
      return Place{first_row(lane) + (lane & 1) + (i & 2), (i & 5) + (lane & 2)};
    });
  }
  const bool along_k = row_major == (role == Role::a);
  const Fragment fragment = make_fragment(type, 32, 4, [&](int lane, int i) {
    return along_k ? Place{first_row(lane) + (lane % 4), i} : Place{first_row(lane) + i, lane % 4};
  });
  return role == Role::a ? fragment : transposed(fragment);
}

Fragment wmma_fragment(Role role, Shape shape, const Type& type) {
  if (shape.m >= shape.n) return mma_fragment(role, shape, type);
  // The tensor cores make the transposed product.
  const Role other = role == Role::a ? Role::b : Role::a;
  return transposed(
      mma_fragment(role == Role::c ? role : other, {shape.n, shape.m, shape.k}, type));
}

int wmma_register_count(Role role, const Fragment& fragment) {
  return role != Role::c && fragment.type.format == arithmetic::f16 ? 8 : fragment.register_count;
}

}  // namespace gridrun::ptx::matrix
