#include "numeric/tensor_product.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <vector>

#include "base/launch_shape.hpp"
#include "base/parallel.hpp"
#include "numeric/simd.hpp"
#include "numeric/tensor_panel.hpp"

namespace gridrun::tensor {
namespace {

// A block of c is one task, which packs its own operands. At this size packing costs a few
// percent, and a block's data stays in L2.
constexpr std::uint64_t largest_block = 256;
// Blocks get fewer rows until every thread has some, but keep this many, and this many factors of
// a.
constexpr std::uint64_t smallest_block_rows = 8;
constexpr std::uint64_t smallest_shared_block = 1 << 15;

std::uint64_t chain_length_of(const Product& product) {
  return product.chain_length == 0 ? product.k : product.chain_length;
}

// The k elements from `first` on that lie `step` apart.
std::vector<Factor> decode_line(const Product& product, const Matrix& matrix, std::uint64_t first,
                                std::uint64_t step) {
  std::vector<Factor> factors(product.k);
  for (std::uint64_t k = 0; k < product.k; ++k) {
    std::uint32_t bits = 0;
    read_words(matrix, product.format, 0, first + (k * step), 1, &bits);
    factors[k] = decode(bits, product.format);
  }
  return factors;
}

std::vector<Factor> decode_row(const Product& product, std::uint64_t row) {
  return decode_line(product, product.a, row * product.a.pitch, 1);
}

std::vector<Factor> decode_column(const Product& product, std::uint64_t column) {
  return decode_line(product, product.b, column, product.b.pitch);
}

float collect_chains(const Product& product, std::span<const Factor> a, std::span<const Factor> b) {
  const std::uint64_t length = chain_length_of(product);
  float total = 0;
  for (std::uint64_t first = 0; first < product.k; first += length) {
    const std::uint64_t count = std::min(length, product.k - first);
    total += std::bit_cast<float>(
        chain(product.adder, 0, a.subspan(first, count), b.subspan(first, count)));
  }
  return std::isnan(total) ? std::bit_cast<float>(nan_bits) : total;
}

// The extreme magnitudes in each of some lanes.
class Extremes {
 public:
  explicit Extremes(const Format& format) : format_(format) { below_smallest_.fill(~0U); }

  void add(const Matrix& matrix, std::uint64_t row, std::uint64_t column, std::size_t count) {
    std::array<std::uint32_t, largest_block> words;
    read_words(matrix, format_, row, column, count, words.data());
    const Format format = format_;
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t magnitude = magnitude_of(words[i], format);
      below_smallest_[i] = std::min(+below_smallest_[i], magnitude - 1);  // a zero wraps
      largest_[i] = std::max(+largest_[i], +magnitude);
    }
  }

  [[nodiscard]] Line of_lane(std::size_t lane) const {
    return {format_, below_smallest_[lane] + 1, largest_[lane]};
  }

  [[nodiscard]] Line of_all() const {
    return {format_, std::ranges::min(below_smallest_) + 1, std::ranges::max(largest_)};
  }

 private:
  Format format_;
  std::array<std::uint32_t, largest_block> below_smallest_;
  std::array<std::uint32_t, largest_block> largest_{};
};

std::vector<Line> measure_rows(const Product& product) {
  std::vector<Line> rows(product.m);
  for_each_row(product.m, product.k, [&](std::uint64_t row) {
    vectorised([&] {
      Extremes extremes(product.format);
      for (std::uint64_t k = 0; k < product.k; k += largest_block) {
        extremes.add(product.a, row, k, std::min(largest_block, product.k - k));
      }
      rows[row] = extremes.of_all();
    });
  });
  return rows;
}

std::vector<Line> measure_columns(const Product& product) {
  std::vector<Line> columns(product.n);
  parallel_for(ceil_div(product.n, largest_block), [&](std::uint64_t index, unsigned) {
    const std::uint64_t first = index * largest_block;
    const std::uint64_t count = std::min(largest_block, product.n - first);
    Extremes extremes(product.format);
    vectorised([&] {
      for (std::uint64_t k = 0; k < product.k; ++k) extremes.add(product.b, k, first, count);
    });
    for (std::uint64_t i = 0; i < count; ++i) columns[first + i] = extremes.of_lane(i);
  });
  return columns;
}

// Whether the vector code is right for these lines: no sum of their products can be subnormal or
// overflow, and a group's products fit a 32-bit integer.
bool suits_vectors(const Product& product, const Line& row, const Line& column) {
  if (std::int64_t{product.adder.group} << (product.adder.aligned_bits + 2) > 1L << 31)
    return false;
  const int finest = row.lowest + column.lowest - (2 * product.format.fraction_bits);
  const int largest = row.highest + column.highest + 2 + (64 - std::countl_zero(product.k));
  return row.packable && column.packable && finest >= -126 && largest < 127;
}

// The compiler does not know that the rounding mode matters, so the work stays behind a call.
template <class Work>
[[gnu::noinline]] void call_apart(const Work& work) {
  work();
}

template <class Work>
void rounding_towards_zero(const Work& work) {
  const int before = std::fegetround();
  std::fesetround(FE_TOWARDZERO);
  call_apart(work);
  std::fesetround(before);
}

struct BlockPlace {
  std::uint64_t row;
  std::uint64_t column;
  std::span<const Line> rows;
  std::span<const Line> columns;
};

template <class P>
class Block {
 public:
  Block(const Product& product, const BlockPlace& place)
      : product_(product),
        place_(place),
        rows_(ceil_div(place.rows.size(), P::rows) * P::rows),
        panels_(ceil_div(place.columns.size(), P::columns)),
        a_(rows_),
        b_(panels_ * slice_depth),
        sums_(panels_ * rows_),
        totals_(sums_.size()) {
    std::ranges::transform(place.columns, highest_in_column_.begin(), &Line::highest);
  }

  // Returns how many elements took the plain model.
  std::uint64_t compute(float* c) {
    const std::uint64_t length = chain_length_of(product_);
    for (std::uint64_t first = 0; first < product_.k; first += length) {
      rounding_towards_zero([&] { run_chain(first, std::min(first + length, product_.k)); });
      call_apart([&] { vectorised([&] { collect(); }); });
    }
    return store(c);
  }

 private:
  void run_chain(std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t k = first; k < end; k += slice_depth) {
      const std::size_t depth = std::min<std::uint64_t>(slice_depth, end - k);
      vectorised([&] {
        for (std::size_t row = 0; row < place_.rows.size(); ++row) pack_a(row, k, depth);
        for (std::size_t i = 0; i < slice_depth; ++i) pack_b(i, k + i, i < depth);
      });
      run_with_vectors<sizeof(typename P::Floats)>([&, adder = product_.adder] {
        for (std::size_t panel = 0; panel < panels_; ++panel) {
          for (std::size_t row = 0; row < rows_; row += P::rows) {
            P::add_slice(adder, depth, &a_[row], &b_[panel * slice_depth],
                         &sums_[(panel * rows_) + row]);
          }
        }
      });
    }
  }

  template <std::size_t VectorBytes, class Work>
  static void run_with_vectors(const Work& work) {
#ifdef __x86_64__
    if constexpr (VectorBytes == 64) return run_with_avx512(work);
    if constexpr (VectorBytes == 32) return run_with_avx2(work);
#endif
    if constexpr (VectorBytes == 16) work();
  }

  void pack_a(std::size_t row, std::uint64_t k, std::size_t depth) {
    std::array<std::uint32_t, slice_depth> words{};
    const Format format = product_.format;
    read_words(product_.a, format, place_.row + row, k, depth, words.data());
    const int highest = place_.rows[row].highest;
    RowSlice& slice = a_[row];
#pragma omp simd
    for (std::size_t i = 0; i < slice_depth; ++i) {
      pack_factor(words[i], format, highest, slice.values[i], slice.codes[i]);
      slice.codes[i] *= 0x01010101U;
    }
  }

  void pack_b(std::size_t in_slice, std::uint64_t k, bool inside) {
    std::array<std::uint32_t, largest_block> words{};
    const Format format = product_.format;
    if (inside)
      read_words(product_.b, format, k, place_.column, place_.columns.size(), words.data());
    for (std::size_t panel = 0; panel < panels_; ++panel) {
      typename P::Factors& factors = b_[(panel * slice_depth) + in_slice];
      std::array<std::uint32_t, P::columns> codes;
#pragma omp simd
      for (std::size_t i = 0; i < P::columns; ++i) {
        const std::size_t column = (panel * P::columns) + i;
        pack_factor(words[column], format, highest_in_column_[column], factors.values[i], codes[i]);
      }
#pragma omp simd
      for (std::size_t i = 0; i < P::lanes; ++i) {
        factors.codes[i] = codes[i] | codes[P::lanes + i] << 8 | codes[(2 * P::lanes) + i] << 16 |
                           codes[(3 * P::lanes) + i] << 24;
      }
    }
  }

  void collect() {
    for (std::size_t i = 0; i < sums_.size(); ++i) {
#pragma omp simd
      for (std::size_t j = 0; j < P::columns; ++j) {
        totals_[i][j] += sums_[i].values[j];
        sums_[i].values[j] = 0;
      }
    }
  }

  std::uint64_t store(float* c) const {
    std::uint64_t plain = 0;
    std::vector<std::vector<Factor>> decoded_columns(place_.columns.size());
    for (std::size_t i = 0; i < place_.rows.size(); ++i) {
      const Line& row = place_.rows[i];
      std::vector<Factor> decoded_row;
      for (std::size_t j = 0; j < place_.columns.size(); ++j) {
        const Line& column = place_.columns[j];
        const std::size_t at = (j / P::columns * rows_) + i;
        float& result = c[((place_.row + i) * product_.n) + place_.column + j];
        if (row.has_nan || column.has_nan) {
          result = std::bit_cast<float>(nan_bits);
        } else if (suits_vectors(product_, row, column) && sums_[at].wrapped[j % P::lanes] >= 0) {
          const int exponent = row.highest + column.highest - (2 * largest_scaled_exponent);
          const auto scale =
              std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
          result = static_cast<float>(totals_[at][j % P::columns] * scale);
        } else {
          if (decoded_row.empty()) decoded_row = decode_row(product_, place_.row + i);
          std::vector<Factor>& decoded = decoded_columns[j];
          if (decoded.empty()) decoded = decode_column(product_, place_.column + j);
          result = collect_chains(product_, decoded_row, decoded);
          ++plain;
        }
      }
    }
    return plain;
  }

  const Product& product_;
  BlockPlace place_;
  std::size_t rows_;  // with padding
  std::size_t panels_;
  std::array<int, largest_block> highest_in_column_{};
  std::vector<RowSlice> a_;
  std::vector<typename P::Factors> b_;
  std::vector<typename P::Sums> sums_;
  std::vector<std::array<float, P::columns>> totals_;
};

std::uint64_t compute_block(const Product& product, const BlockPlace& place, float* c) {
#ifdef __x86_64__
  if (simd_level() == SimdLevel::avx512) return Block<Panel<64>>(product, place).compute(c);
  if (simd_level() == SimdLevel::avx2) return Block<Panel<32>>(product, place).compute(c);
#endif
  return Block<Panel<16>>(product, place).compute(c);
}

}  // namespace

float element(const Product& product, std::uint64_t row, std::uint64_t column) {
  return collect_chains(product, decode_row(product, row), decode_column(product, column));
}

std::uint64_t multiply(const Product& product, float* c) {
  if (product.m == 0 || product.n == 0) return 0;
  const std::vector<Line> rows = measure_rows(product);
  const std::vector<Line> columns = measure_columns(product);
  const std::uint64_t across = ceil_div(product.n, largest_block);
  std::uint64_t height = largest_block;
  while (height > smallest_block_rows && height * product.k > smallest_shared_block &&
         ceil_div(product.m, height) * across < 2UL * thread_count()) {
    height /= 2;
  }
  std::atomic<std::uint64_t> plain = 0;
  parallel_for(ceil_div(product.m, height) * across, [&](std::uint64_t index, unsigned) {
    const std::uint64_t row = index / across * height;
    const std::uint64_t column = index % across * largest_block;
    const BlockPlace place{
        row, column, std::span(rows).subspan(row, std::min(height, product.m - row)),
        std::span(columns).subspan(column, std::min(largest_block, product.n - column))};
    plain += compute_block(product, place, c);
  });
  return plain;
}

}  // namespace gridrun::tensor
