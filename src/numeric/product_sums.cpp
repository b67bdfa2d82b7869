#include "numeric/product_sums.hpp"

#include <optional>

#include "base/parallel.hpp"
#include "base/shape.hpp"
#include "numeric/element.hpp"
#include "numeric/f16x3.hpp"
#include "numeric/tensor_packing.hpp"

namespace gridrun {
namespace {

struct RangeOfK {
  std::uint64_t begin;
  std::uint64_t end;
};

std::vector<RangeOfK> ranges_of(const ProductOperands& operands, const Summation& summation) {
  std::vector<RangeOfK> ranges{{0, operands.k}};
  for (const std::uint64_t split : summation.splits) {
    ranges.back().end = split;
    ranges.push_back({split, operands.k});
  }
  return ranges;
}

std::optional<tensor::Format> format_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::f16: return tensor::f16;
    case Dtype::bf16: return tensor::bf16;
    case Dtype::f32:
    case Dtype::tf32: return tensor::tf32;
    case Dtype::f8e4m3: return tensor::e4m3;
    case Dtype::f8e5m2: return tensor::e5m2;
    default: return std::nullopt;
  }
}

// The product that leaves out a's rows before `row`, b's columns before `column`, and the rest of
// k.
ProductOperands part_of(const ProductOperands& operands, std::uint64_t row, std::uint64_t column,
                        RangeOfK range) {
  const auto moved = [&](const void* matrix, std::uint64_t elements) {
    return static_cast<const std::byte*>(matrix) + (elements * size_of(operands.dtype));
  };
  ProductOperands part = operands;
  part.a = moved(operands.a, (row * operands.a_pitch) + range.begin);
  part.b = moved(operands.b, (range.begin * operands.n) + column);
  part.k = range.end - range.begin;
  return part;
}

tensor::Product tensor_product(const ProductOperands& operands, const Summation& summation) {
  const tensor::Format format = format_of(operands.dtype).value_or(tensor::Format{});
  const std::optional<tensor::Adder> adder = summation.chip->adder(format);
  if (format.bytes == 0 || !adder) throw std::invalid_argument("no model of these tensor cores");
  return {
      format,     *adder,     {operands.a, operands.a_pitch}, {operands.b, operands.n}, operands.m,
      operands.n, operands.k, summation.chain_length};
}

bool splits_operands(const ProductOperands& operands, const Summation& summation) {
  return summation.chip != nullptr && operands.dtype == Dtype::f16x3;
}

// Integers are unsigned here, so that they wrap.
template <class Visitor>
void visit_sum_type(Dtype operands, const Visitor& visitor) {
  visit_among<Dtype::f32, Dtype::f64, Dtype::u32>(
      is_integer(operands) ? Dtype::u32 : accumulator_dtype(operands), visitor);
}

template <class Sum>
Sum finished_sum(Sum sum) {
  return std::isnan(sum) ? std::numeric_limits<Sum>::quiet_NaN() : sum + 0;
}

// `multiply(range, into)` writes one range's sums.
template <class Sum, class Multiply>
void add_ranges(const ProductOperands& operands, const Summation& summation, Sum* c,
                const Multiply& multiply) {
  std::vector<Sum> later(summation.splits.empty() ? 0 : operands.m * operands.n);
  for (const RangeOfK& range : ranges_of(operands, summation)) {
    const bool first = range.begin == 0;
    multiply(range, first ? c : later.data());
    if (first && !summation.chip) continue;  // the blocked product finishes its sums
    tensor::for_each_row(operands.m, operands.n, [&](std::uint64_t row) {
      for (std::uint64_t i = row * operands.n; i < (row + 1) * operands.n; ++i) {
        c[i] = finished_sum(first ? c[i] : c[i] + later[i]);
      }
    });
  }
}

void sum_split_products(const ProductOperands& operands, const Summation& summation, float* c) {
  const auto [dtype, a, b, m, n, k, a_pitch] = operands;
  const tensor::SplitOperands split({a, a_pitch}, {b, n}, m, n, k);
  add_ranges(operands, summation, c, [&](RangeOfK range, float* sums) {
    tensor::multiply(split.product(range.begin, range.end), sums);
    tensor::for_each_row(operands.m, operands.n, [&](std::uint64_t row) {
      float* const first = sums + (row * operands.n);
      for (std::uint64_t j = 0; j < operands.n; ++j) first[j] = split.unscaled(first[j], row, j);
    });
  });
}

// The first element of a product.
template <class Sum, class T>
Sum fma_chain(const ProductOperands& operands, bool magnitudes) {
  Sum sum = 0;
  for (std::uint64_t k = 0; k < operands.k; ++k) {
    const auto a = static_cast<Sum>(to_double(static_cast<const T*>(operands.a)[k]));
    const auto b = static_cast<Sum>(to_double(static_cast<const T*>(operands.b)[k * operands.n]));
    if (magnitudes && a != 0 && b != 0) {
      constexpr Sum least = std::numeric_limits<Sum>::min();
      sum = std::fma(std::max(std::abs(a), least), std::max(std::abs(b), least), sum);
    } else {
      sum = std::fma(a, b, sum);
    }
  }
  return sum;
}

template <class T>
std::uint32_t wrapping_chain(const ProductOperands& operands) {
  std::uint32_t sum = 0;
  for (std::uint64_t k = 0; k < operands.k; ++k) {
    const std::int64_t a = +static_cast<const T*>(operands.a)[k];
    sum += static_cast<std::uint32_t>(a * static_cast<const T*>(operands.b)[k * operands.n]);
  }
  return sum;
}

template <class Sum>
Sum first_element(const ProductOperands& operands, const Summation& summation) {
  if constexpr (std::is_integral_v<Sum>) {
    return visit_among<Dtype::i32, Dtype::i8>(
        operands.dtype, [&]<class T>(T) { return wrapping_chain<T>(operands); });
  } else {
    if (summation.chip) return tensor::element(tensor_product(operands, summation), 0, 0);
    return visit_among<Dtype::f32, Dtype::f64, Dtype::f16, Dtype::bf16, Dtype::f8e4m3,
                       Dtype::f8e5m2>(operands.dtype, [&]<class T>(T) {
      return fma_chain<Sum, T>(operands, summation.magnitudes);
    });
  }
}

template <class Sum>
Sum plain_sum(const ProductOperands& operands, const Summation& summation, std::uint64_t index) {
  const std::uint64_t row = index / operands.n;
  const std::uint64_t column = index % operands.n;
  std::optional<tensor::SplitOperands> split;
  if (splits_operands(operands, summation)) {
    const ProductOperands lines = part_of(operands, row, column, {0, operands.k});
    split.emplace(tensor::Matrix{lines.a, 0}, tensor::Matrix{lines.b, lines.n}, 1, 1, lines.k);
  }
  Sum total = 0;
  for (const RangeOfK& range : ranges_of(operands, summation)) {
    if (split) {
      total += split->unscaled(tensor::element(split->product(range.begin, range.end), 0, 0), 0, 0);
    } else {
      total += first_element<Sum>(part_of(operands, row, column, range), summation);
    }
  }
  return finished_sum(total);
}

}  // namespace

bool has_model(const tensor::Chip& chip, Dtype dtype) {
  if (dtype == Dtype::f16x3) return &chip == &tensor::hopper;
  const std::optional<tensor::Format> format = format_of(dtype);
  return format && chip.adder(*format);
}

void sum_products(const ProductOperands& operands, const Summation& summation, void* c) {
  if (splits_operands(operands, summation)) {
    sum_split_products(operands, summation, static_cast<float*>(c));
  } else if (summation.chip) {
    add_ranges(operands, summation, static_cast<float*>(c), [&](RangeOfK range, float* sums) {
      tensor::multiply(tensor_product(part_of(operands, 0, 0, range), summation), sums);
    });
  } else {
    const auto product = summation.magnitudes ? cpu_magnitude_product : cpu_product;
    visit_sum_type(operands.dtype, [&]<class Sum>(Sum) {
      add_ranges(operands, summation, static_cast<Sum*>(c),
                 [&](RangeOfK range, Sum* sums) { product(part_of(operands, 0, 0, range), sums); });
    });
  }
}

std::uint64_t working_bytes(const ProductOperands& operands, const Summation& summation) {
  const std::uint64_t later_range =
      summation.splits.empty() ? 0 : size_of(accumulator_dtype(operands.dtype));
  const std::uint64_t split = splits_operands(operands, summation)
                                  ? tensor::SplitOperands::bytes(operands.m, operands.n, operands.k)
                                  : 0;
  return element_count({operands.m, operands.n, later_range}) + split;
}

void sum_products_at(const ProductOperands& operands, const Summation& summation,
                     std::span<const std::uint64_t> indices, void* sums) {
  visit_sum_type(operands.dtype, [&]<class Sum>(Sum) {
    parallel_for(indices.size(), [&](std::uint64_t slot, unsigned) {
      static_cast<Sum*>(sums)[slot] = plain_sum<Sum>(operands, summation, indices[slot]);
    });
  });
}

}  // namespace gridrun
