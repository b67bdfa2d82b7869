// mma, wmma.mma and movmatrix: gather the matrices from the lanes, multiply, and hand them back.
#include "ptx/matrix/matrix.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/syntax.hpp"
#include "ptx/matrix/dot_product.hpp"
#include "ptx/matrix/fragment.hpp"
#include "ptx/matrix/vector_product.hpp"

namespace gridrun::ptx::matrix {
namespace {

using arithmetic::f16;
using arithmetic::f32;
using arithmetic::Type;

constexpr std::string_view move_name = "movmatrix sync aligned m8n8 trans b16";

constexpr auto product_patterns = std::to_array<std::string_view>({
    "mma sync aligned m8n8k4 row|col row|col f16|f32 f16 f16 f16",
    "mma sync aligned m8n8k4 row|col row|col f32 f16 f16 f32",
    "mma sync aligned m16n8k8|m16n8k16 row col f16 f16 f16 f16",
    "mma sync aligned m16n8k8|m16n8k16 row col f32 f16 f16 f32",
    "mma sync aligned m16n8k8|m16n8k16 row col f32 bf16 bf16 f32",
    "mma sync aligned m16n8k4|m16n8k8 row col f32 tf32 tf32 f32",
    "mma sync aligned m16n8k16|m16n8k32 row col f16 e4m3|e5m2 e4m3|e5m2 f16",
    "mma sync aligned m16n8k16|m16n8k32 row col f32 e4m3|e5m2 e4m3|e5m2 f32",
    "mma sync aligned m8n8k4|m16n8k4|m16n8k8|m16n8k16 row col ROUND? f64 f64 f64 f64",
    "mma sync aligned m8n8k16|m16n8k16|m16n8k32 row col satfinite? s32 u8|s8 u8|s8 s32",
    "mma sync aligned m8n8k32|m16n8k32|m16n8k64 row col satfinite? s32 u4|s4 u4|s4 s32",
    "mma sync aligned m8n8k128|m16n8k128|m16n8k256 row col s32 b1 b1 s32 xor|and popc",
    "wmma mma sync aligned row|col row|col m16n16k16|m8n32k16|m32n8k16 f16|f32 f16|f32",
    "wmma mma sync aligned row|col row|col m16n16k16|m8n32k16|m32n8k16 f32 bf16 bf16 f32",
    "wmma mma sync aligned row|col row|col m16n16k16|m8n32k16|m32n8k16 s32 s8 s8 s32 satfinite?",
    "wmma mma sync aligned row|col row|col m16n16k16|m8n32k16|m32n8k16 s32 u8 u8 s32 satfinite?",
    "wmma mma sync aligned row|col row|col m16n16k8 f32 tf32 tf32 f32",
    "wmma mma sync aligned row|col row|col m8n8k4 ROUND? f64 f64 f64 f64",
    "wmma mma sync aligned row col m8n8k32 s32 s4 s4 s32 satfinite?",
    "wmma mma sync aligned row col m8n8k32 s32 u4 u4 s32 satfinite?",
    "wmma mma xor|and popc sync aligned row col m8n8k128 s32 b1 b1 s32",
});

// The elements in row-major order.
std::vector<Bits> gather(const Fragment& fragment, std::span<const void* const> registers) {
  const int width = fragment.type.width;
  std::vector<Bits> values(fragment.elements.size());
  for (const Element& element : fragment.elements) {
    const void* lanes = registers[element.register_index];
    const Bits word = width == 64 ? static_cast<const std::uint64_t*>(lanes)[element.lane]
                                  : static_cast<const std::uint32_t*>(lanes)[element.lane];
    values[(element.row * fragment.columns) + element.column] =
        (word >> element.shift) & arithmetic::low_bits(width);
  }
  return values;
}

void scatter(const Fragment& fragment, std::span<const Bits> values,
             std::span<void* const> registers) {
  for (const Element& element : fragment.elements) {
    const Bits value = values[(element.row * fragment.columns) + element.column];
    if (fragment.type.width == 64) {
      static_cast<std::uint64_t*>(registers[element.register_index])[element.lane] = value;
    } else {
      auto& word = static_cast<std::uint32_t*>(registers[element.register_index])[element.lane];
      word = (word & arithmetic::low_bits(element.shift)) | value << element.shift;
    }
  }
}

std::vector<Bits> all_converted(std::vector<Bits> values, const Type& from,
                                arithmetic::FloatFormat to) {
  for (Bits& value : values) value = converted(value, from.format, to);
  return values;
}

std::vector<tensor::Factor> factors_of(const std::vector<Bits>& values, const Type& type) {
  if (type.width == 8) {
    return factors_of(all_converted(values, type, f16), {arithmetic::Kind::floating, 16, 1, f16});
  }
  const tensor::Format format = tensor_format(type);
  std::vector<tensor::Factor> factors;
  factors.reserve(values.size());
  for (const Bits value : values) factors.push_back(tensor::decode(value, format));
  return factors;
}

class Product {
 public:
  explicit Product(std::span<const std::string_view> words);

  [[nodiscard]] Operation operation() const {
    return {d_.register_count, first_c_ + c_.register_count, d_.type.width == 64, *this};
  }

  void operator()(std::span<void* const> results, std::span<const void* const> sources) const {
    if (multiply_words(results, sources)) return;
    scatter(d_,
            multiply(gather(a_, sources), gather(b_, sources.subspan(first_b_)),
                     gather(c_, sources.subspan(first_c_))),
            results);
  }

 private:
  struct InWords {
    WordMatrix a, b, c;
  };

  // Returns false, and changes nothing, if the form or its values need `multiply`.
  [[nodiscard]] bool multiply_words(std::span<void* const> results,
                                    std::span<const void* const> sources) const;
  [[nodiscard]] std::vector<Bits> multiply(const std::vector<Bits>& a, const std::vector<Bits>& b,
                                           std::vector<Bits> c) const;

  template <class Value, class Dot>
  [[nodiscard]] std::vector<Bits> each_dot(const std::vector<Value>& a, const std::vector<Value>& b,
                                           std::vector<Bits> c, Dot dot) const {
    const std::size_t k = a_.columns;
    for (int row = 0; row < c_.rows; ++row) {
      const int first_column = four_products_ ? row / 8 * 8 : 0;
      for (int column = 0; column < c_.columns; ++column) {
        Bits& sum = c[(row * c_.columns) + column];
        sum = dot(std::span(a).subspan(row * k, k),
                  std::span(b).subspan((first_column + column) * k, k), sum);
      }
    }
    return c;
  }

  arithmetic::Form modifiers_;
  Fragment a_, b_, c_, d_;  // b is transposed, so that k runs along its rows too
  int first_b_, first_c_;   // among the sources
  int group_;
  bool four_products_;
  std::optional<InWords> in_words_;
};

Product::Product(std::span<const std::string_view> words) {
  const bool is_wmma = words[0] == "wmma";
  std::vector<Type> types;
  std::vector<std::string_view> others;
  Shape shape{};
  for (const std::string_view word : words) {
    if (const auto type = arithmetic::type_named(word)) {
      types.push_back(*type);
    } else if (word.starts_with('m') && word != "mma") {
      shape = parse_shape(word);
    } else {
      others.push_back(word);
    }
  }
  if (types.size() == 2)
    types.insert(types.begin() + 1, 2, {arithmetic::Kind::floating, 16, 1, f16});
  modifiers_ = arithmetic::decode_modifiers(others);
  four_products_ = types[1].format == f16 && shape.k == 4;
  group_ = is_wmma && types[1].format == arithmetic::tf32 ? 4 : shape.k;

  const auto fragment = [&](Role role, const Type& type) {
    if (four_products_)
      return four_product_fragment(role, words[role == Role::a ? 4 : 5] == "row", type);
    return is_wmma ? wmma_fragment(role, shape, type) : mma_fragment(role, shape, type);
  };
  d_ = fragment(Role::c, types[0]);
  a_ = fragment(Role::a, types[1]);
  b_ = transposed(fragment(Role::b, types[2]));
  c_ = fragment(Role::c, types[3]);
  first_b_ = is_wmma ? wmma_register_count(Role::a, a_) : a_.register_count;
  first_c_ = first_b_ + (is_wmma ? wmma_register_count(Role::b, b_) : b_.register_count);
  const bool is_fp8 = a_.type.is_float() && a_.type.width == 8;
  if (c_.type.width == 32 && d_.type.width == 32 && !four_products_ && !is_fp8) {
    in_words_ = {WordMatrix(a_), WordMatrix(transposed(b_)), WordMatrix(c_)};
  }
}

bool Product::multiply_words(std::span<void* const> results,
                             std::span<const void* const> sources) const {
  if (!in_words_) return false;
  WordMatrix::Words a;
  WordMatrix::Words b;
  WordMatrix::Words c;
  in_words_->a.read(sources, a);
  in_words_->b.read(sources.subspan(first_b_), b);
  in_words_->c.read(sources.subspan(first_c_), c);
  const Shape shape{c_.rows, c_.columns, a_.columns};
  if (!a_.type.is_float()) {
    add_integer_products(shape, modifiers_, a, b, c);
  } else if (!add_tensor_products(shape, tensor_format(a_.type), group_, a, b, c)) {
    return false;
  }
  in_words_->c.write(c, results);
  return true;
}

std::vector<Bits> Product::multiply(const std::vector<Bits>& a, const std::vector<Bits>& b,
                                    std::vector<Bits> c) const {
  if (a_.type.width == 64) {
    return each_dot(a, b, std::move(c), [&](auto x, auto y, Bits sum) {
      return f64_dot(x, y, sum, modifiers_.rounding);
    });
  }
  const bool all_f16 = c_.type.format == f16 && d_.type.format == f16;
  const auto sums = all_f16 && !four_products_ ? f16 : f32;
  c = all_converted(std::move(c), c_.type, sums);
  if (four_products_) {
    c = each_dot(
        all_converted(a, a_.type, f32), all_converted(b, b_.type, f32), std::move(c),
        [&](auto x, auto y, Bits sum) { return four_term_dot(x, y, sum, d_.type.format); });
  } else {
    c = each_dot(factors_of(a, a_.type), factors_of(b, b_.type), std::move(c),
                 [&](Factors x, Factors y, Bits sum) {
                   return a_.type.width == 8 ? widened_dot(x, y, sum, sums)
                                             : tensor_dot(x, y, sum, sums, group_);
                 });
  }
  for (Bits& sum : c) sum = converted(sum, sums, d_.type.format);
  return c;
}

Operation transposition() {
  const Fragment fragment = mma_fragment(Role::c, {8, 8, 0}, {arithmetic::Kind::bits, 16});
  return {1, 1, false, [fragment, turned = transposed(fragment)](auto results, auto sources) {
            scatter(fragment, gather(turned, sources), results);
          }};
}

}  // namespace

Operation find_operation(std::string_view name) {
  arithmetic::Matcher matcher(name);
  if (matcher.match(arithmetic::Pattern(move_name))) return transposition();
  for (const std::string_view pattern : product_patterns) {
    if (const auto words = matcher.match(arithmetic::Pattern(pattern)))
      return Product(*words).operation();
  }
  matcher.fail();
}

std::vector<std::string> all_names() {
  std::vector<std::string> names = arithmetic::Pattern(move_name).names();
  for (const std::string_view pattern : product_patterns) {
    for (const std::string& name : arithmetic::Pattern(pattern).names()) names.push_back(name);
  }
  return names;
}

}  // namespace gridrun::ptx::matrix
