// The common matrix instructions, eight columns at a time. For floats, dot_product.hpp is the
// definition.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "numeric/tensor_core.hpp"
#include "ptx/matrix/fragment.hpp"

namespace gridrun::ptx::matrix {

// A fragment whose elements have at most 32 bits, as a row-major matrix of words.
class WordMatrix {
 public:
  static constexpr std::size_t most_elements = std::size_t{16} * 256;
  using Words = std::array<std::uint32_t, most_elements>;

  explicit WordMatrix(const Fragment& fragment);

  // Signed integers are extended.
  void read(std::span<const void* const> registers, Words& words) const;
  // Only for elements of 32 bits.
  void write(const Words& words, std::span<void* const> registers) const;

 private:
  std::vector<std::uint16_t> places_;  // in bits, among all lanes of all its registers
  int register_count_;
  int width_;
  bool is_signed_;
};

// c += a b, on the tensor cores with sums in f32, `group` products at a time. Returns false, and
// spoils c, if a value is not finite or is so large or small that it needs the definition.
bool add_tensor_products(Shape shape, const tensor::Format& format, int group,
                         const WordMatrix::Words& a, const WordMatrix::Words& b,
                         WordMatrix::Words& c);

// The same for integers, which it takes whatever their values. `form` may ask for .xor or
// .satfinite.
void add_integer_products(Shape shape, const arithmetic::Form& form, const WordMatrix::Words& a,
                          const WordMatrix::Words& b, WordMatrix::Words& c);

}  // namespace gridrun::ptx::matrix
