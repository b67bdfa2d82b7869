// Which element of a matrix each lane's registers hold.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ptx/arithmetic/form.hpp"

namespace gridrun::ptx::matrix {

struct Shape {
  int m;
  int n;
  int k;
};

// Reads "m16n8k16".
Shape parse_shape(std::string_view word);

// a is m x k, b is k x n, and c, which also stands for the result, is m x n.
enum class Role : std::uint8_t { a, b, c };

struct Element {
  std::uint8_t lane;
  std::uint8_t register_index;
  std::uint8_t shift;  // in bits
  std::uint16_t row;
  std::uint16_t column;
};

struct Fragment {
  arithmetic::Type type;
  int rows;
  int columns;
  int register_count;
  std::vector<Element> elements;
};

Fragment transposed(Fragment fragment);

// As the PTX manual gives them.
Fragment mma_fragment(Role role, Shape shape, const arithmetic::Type& type);

// mma.m8n8k4 on f16 makes four products at once. Their matrices are stacked, with b's side by side.
Fragment four_product_fragment(Role role, bool row_major, const arithmetic::Type& type);

// The manual leaves these open; they were measured on an H100.
Fragment wmma_fragment(Role role, Shape shape, const arithmetic::Type& type);

// f16 factors always take eight registers, with copies in those that are left over.
int wmma_register_count(Role role, const Fragment& fragment);

}  // namespace gridrun::ptx::matrix
