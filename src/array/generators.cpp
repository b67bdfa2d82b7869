#include "array/generators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "array/digest.hpp"
#include "array/normal.hpp"
#include "base/error.hpp"
#include "numeric/simd.hpp"

namespace gridrun {
namespace {

template <class T>
class ConstantSource : public Source {
 public:
  explicit ConstantSource(T value) : value_(value) {}
  void read(std::uint64_t /*first*/, Bytes into) const override {
    std::ranges::fill(elements_of<T>(into), value_);
  }

 private:
  T value_;
};

// The random bits that one element takes.
template <class T>
using RandomWord = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

// Elements are made in batches of a fixed size that start at multiples of it, so that the loops
// vectorise and no element depends on how the array was cut into chunks.
constexpr std::size_t batch_elements = 512;
template <class T>
using Batch = std::array<T, batch_elements>;

// `Convert` turns a Batch of words into a Batch of T.
template <class T, class Convert>
class SeededSource : public Source {
 public:
  SeededSource(const Philox& bits, Convert convert) : bits_(bits), convert_(convert) {}

  void read(std::uint64_t first, Bytes into) const override {
    using Words = Batch<RandomWord<T>>;
    for (std::span<T> rest = elements_of<T>(into); !rest.empty();) {
      alignas(64) std::array<std::uint32_t, sizeof(Words) / 4> words;
      alignas(64) Batch<T> values;
      bits_.fill(first / batch_elements * (words.size() / 4), words);
      vectorised([&] { convert_(std::bit_cast<Words>(words), values); });
      const std::size_t skipped = first % batch_elements;
      const std::size_t taken = std::min(rest.size(), batch_elements - skipped);
      std::copy_n(values.begin() + skipped, taken, rest.begin());
      rest = rest.subspan(taken);
      first += taken;
    }
  }

 private:
  Philox bits_;
  Convert convert_;
};

template <class T, class Convert>
SharedSource seeded_source(const Philox& bits, Convert convert) {
  return std::make_shared<SeededSource<T, Convert>>(bits, convert);
}

template <class T>
SharedSource uniform_integers(Dtype dtype, const Philox& bits, const Number& low,
                              const Number& high) {
  const std::optional<T> least = to_element<T>(low);
  const std::optional<Int128> end = high.whole();
  if (!least || !end || *end > greatest_value<T> + 1) {
    throw BadInput(fmt::format("the bounds for {} must be whole numbers from {} to {}",
                               name_of(dtype), +std::numeric_limits<T>::min(),
                               greatest_value<T> + 1));
  }
  if (*end <= *least) throw BadInput("the lower bound must be below the upper, which is excluded");
  using Word = RandomWord<T>;
  using Product = std::conditional_t<sizeof(T) == 8, __uint128_t, std::uint64_t>;
  return seeded_source<T>(
      bits, [start = static_cast<Word>(Int128{*least}), span = static_cast<Product>(*end - *least)](
                const Batch<Word>& words, Batch<T>& values) {
#pragma omp simd
        for (std::size_t i = 0; i < batch_elements; ++i) {
          values[i] = static_cast<T>(start + ((words[i] * span) >> (8 * sizeof(Word))));
        }
      });
}

template <class T>
T largest_below(T value) {
  constexpr auto sign = static_cast<BitsOf<T>>(BitsOf<T>{1} << ((8 * sizeof(T)) - 1));
  const BitsOf<T> bits = bits_of(value);
  return std::bit_cast<T>(
      static_cast<BitsOf<T>>(to_double(value) > 0 ? bits - 1 : (bits | sign) + 1));
}

template <class T>
SharedSource uniform_floats(Dtype dtype, const Philox& bits, const Number& low,
                            const Number& high) {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  const T excluded = to_element<T>(high).value_or(T{});
  const auto start = static_cast<Real>(to_double(to_element<T>(low).value_or(T{})));
  const auto end = static_cast<Real>(to_double(excluded));
  if (!std::isfinite(end - start)) {
    throw BadInput(
        fmt::format("the bounds and their distance must be finite in {}", name_of(dtype)));
  }
  if (start >= end) {
    throw BadInput(fmt::format(
        "the lower bound must be below the upper, once both are rounded to {}", name_of(dtype)));
  }
  // Clamping before the rounding to a narrow float gives the same as after it, as rounding is
  // monotonic.
  const auto greatest = static_cast<Real>(to_double(largest_below(excluded)));
  return seeded_source<T>(bits, [=](const Batch<RandomWord<T>>& words, Batch<T>& values) {
    constexpr int dropped = sizeof(Real) == 8 ? 11 : 8;
    constexpr Real unit = sizeof(Real) == 8 ? 0x1p-53 : 0x1p-24;
#pragma omp simd
    for (std::size_t i = 0; i < batch_elements; ++i) {
      const auto steps = static_cast<std::make_signed_t<RandomWord<T>>>(words[i] >> dropped);
      const Real value = std::fma(static_cast<Real>(steps) * unit, end - start, start);
      values[i] = from_wide<T>(value > greatest ? greatest : value);
    }
  });
}

}  // namespace

SharedSource constant_source(Dtype dtype, const Number& value) {
  return visit_dtype(dtype, [&]<class T>(T) -> SharedSource {
    return std::make_shared<ConstantSource<T>>(
        std::bit_cast<T>(static_cast<BitsOf<T>>(element_bits(dtype, value))));
  });
}

SharedSource uniform_source(Dtype dtype, const Philox& bits, const Number& low,
                            const Number& high) {
  return visit_dtype(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return uniform_integers<T>(dtype, bits, low, high);
    } else {
      return uniform_floats<T>(dtype, bits, low, high);
    }
  });
}

SharedSource normal_source(Dtype dtype, const Philox& bits, double mean, double deviation) {
  if (!std::isfinite(mean) || !std::isfinite(deviation) || deviation < 0) {
    throw BadInput("the mean must be finite, and the standard deviation finite and not negative");
  }
  return visit_dtype(dtype, [&]<class T>(T) -> SharedSource {
    if constexpr (std::is_integral_v<T>) {
      throw BadInput(fmt::format("'normal' gives fractions, which {} cannot hold; use 'uniform'",
                                 name_of(dtype)));
    } else {
      return seeded_source<T>(bits, [=](const Batch<RandomWord<T>>& words, Batch<T>& values) {
        alignas(64) Batch<double> scores;
        standard_normals(words, scores);
#pragma omp simd
        for (std::size_t i = 0; i < batch_elements; ++i) {
          values[i] = round_to<T>(std::fma(scores[i], deviation, mean));
        }
      });
    }
  });
}

SharedSource default_source(Dtype dtype, const Philox& bits) {
  const int integers_end = dtype == Dtype::boolean ? 2 : 100;
  return uniform_source(dtype, bits, Number(0), Number(is_integer(dtype) ? integers_end : 1));
}

Philox seeded_bits(std::uint64_t seed, std::string_view input_name) {
  return {.seed = seed, .stream = stream_for(input_name)};
}

}  // namespace gridrun
