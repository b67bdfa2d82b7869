// Seeded operands that tell models of a tensor core apart. They are made with integers alone, so
// every machine gets the same, and the digests of an H200's results hold everywhere.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "array/digest.hpp"
#include "numeric/element.hpp"
#include "numeric/tensor_product.hpp"

namespace gridrun::test {

enum class Values : std::uint8_t {
  usual,
  wide,
  any_bits,
  cancelling,
  subnormal,
  underflowing,
  overflowing,
  special,
  mostly_zero,
  carrying,  // significands close to 2
};
inline constexpr int kinds_of_values = 10;
// Each kind comes in this many variants.
inline constexpr int value_levels = 16;

class OperandSampler {
 public:
  OperandSampler(const tensor::Format& format, Values kind, int level)
      : format_(format),
        kind_(kind),
        level_(level),
        random_((static_cast<int>(kind) * value_levels) + level) {}

  // A packed row-major a [lines, k], or else b [k, lines].
  std::vector<std::byte> matrix(bool left, std::size_t lines, std::size_t k) {
    std::vector<std::byte> bytes(lines * k * format_.bytes);
    for (std::size_t line = 0; line < lines; ++line) {
      std::uint32_t bits = 0;
      for (std::size_t i = 0; i < k; ++i) {
        // Cancelling products are pairs, x y and -x y, where the second x may be one unit off.
        if (kind_ != Values::cancelling || i % 2 == 0) {
          bits = operand(left);
        } else if (left) {
          bits ^= sign() | (one_in(16) ? 1U << format_.ignored_bits : 0);
        }
        const std::size_t index = left ? (line * k) + i : (i * lines) + line;
        std::memcpy(&bytes[index * format_.bytes], &bits, format_.bytes);
      }
    }
    return bytes;
  }

 private:
  std::uint32_t word() { return static_cast<std::uint32_t>(random_()); }
  bool one_in(int count) { return word() % count == 0; }
  int between(int low, int high) { return low + static_cast<int>(word() % (high - low + 1)); }
  [[nodiscard]] std::uint32_t sign() const { return 1U << ((8 * format_.bytes) - 1); }
  std::uint32_t any_sign() { return one_in(2) ? sign() : 0; }
  [[nodiscard]] int low_bits() const { return format_.fraction_bits + format_.ignored_bits; }

  // Finite, with any sign and fraction, and subnormal below the lowest exponent.
  std::uint32_t number(int exponent) {
    const int bias = format_.bias();
    const int field = std::min(exponent + bias, (2 * bias) + (format_.has_infinity ? 0 : 1));
    const std::uint32_t one = 1U << low_bits();
    const std::uint32_t fraction = word() % one;
    const std::uint32_t bits =
        field > 0 ? (field * one) + fraction : (one + fraction) >> std::min(1 - field, 31);
    return any_sign() | (tensor::decode(bits, format_).finite() ? bits : bits - 1);
  }

  std::uint32_t special_number() {
    const std::uint32_t top = ((1U << format_.exponent_bits) - 1) << low_bits();
    const std::array choices{0U, 1U, top, top, top - 1, top + 1, sign() - 1, 1U << low_bits()};
    const std::uint32_t magnitude = choices[word() % choices.size()];
    return magnitude | any_sign();
  }

  std::uint32_t near_subnormal(bool left) {
    const int lowest = 1 - format_.bias();
    if (between(0, 15) < (left ? 15 - (level_ / 2) : 1)) {
      return number(lowest - between(0, format_.fraction_bits));
    }
    return number(left ? lowest + between(0, 2) : (format_.bias() / 2) - between(0, 3));
  }

  std::uint32_t operand(bool left) {
    const int bias = format_.bias();
    switch (kind_) {
      case Values::wide: return number(between(-std::min(bias, 20), std::min(bias, 20)));
      case Values::any_bits: return word() >> (32 - (8 * format_.bytes));
      case Values::subnormal: return near_subnormal(left);
      case Values::underflowing: return number(std::max(1 - bias, -62 - level_) - between(0, 4));
      case Values::overflowing:
        return number(std::min(bias + 1, 62 + (level_ / 4)) - between(0, 3));
      case Values::special:
        return one_in(8 + (8 * level_)) ? special_number() : number(between(-3, 3));
      case Values::mostly_zero:
        return level_ > 1 && one_in(level_) ? number(between(-1 - bias, bias)) : any_sign();
      case Values::carrying:
        return (((bias + 1U) << low_bits()) - 1 -
                (between(0, level_ / 4) << format_.ignored_bits)) |
               (left && level_ % 2 == 1 ? sign() : 0);
      default: return number(-std::countr_zero(word() | 1U << 20));
    }
  }

  tensor::Format format_;
  Values kind_;
  int level_;
  std::mt19937 random_;
};

// Operands, and Hopper's product of them.
struct SampledProduct {
  std::vector<std::byte> a;
  std::vector<std::byte> b;
  tensor::Product product;

  SampledProduct(const tensor::Format& format, Values kind, int level, std::size_t m, std::size_t n,
                 std::size_t k) {
    OperandSampler sampler(format, kind, level);
    a = sampler.matrix(true, m, k);
    b = sampler.matrix(false, n, k);
    product = {format, tensor::hopper_adder(format), {a.data(), k}, {b.data(), n}, m, n, k};
  }
  SampledProduct(const SampledProduct&) = delete;
  SampledProduct(SampledProduct&&) = default;
};

// Every kind and level: for one instruction from zero, and for three, which have a running sum.
inline std::vector<SampledProduct> instruction_samples(const tensor::Format& format) {
  std::vector<SampledProduct> samples;
  const std::size_t group = tensor::hopper_adder(format).group;
  for (int i = 0; i < kinds_of_values * value_levels; ++i) {
    for (const std::size_t k : {group, 3 * group}) {
      samples.emplace_back(format, static_cast<Values>(i / value_levels), i % value_levels, 32, 32,
                           k);
    }
  }
  return samples;
}

inline std::vector<float> modelled(const tensor::Product& product) {
  std::vector<float> c(product.m * product.n);
  tensor::multiply(product, c.data());
  return c;
}

// Of the f32 sums that `multiply` gives for all the samples. All NaNs count as the same.
inline std::string digest_of_sums(
    const std::vector<SampledProduct>& samples,
    const std::function<std::vector<float>(const SampledProduct&)>& multiply) {
  Hasher hasher;
  for (const SampledProduct& sample : samples) {
    std::vector<float> sums = multiply(sample);
    for (float& sum : sums) sum = std::isnan(sum) ? std::bit_cast<float>(tensor::nan_bits) : sum;
    hasher.add(std::as_bytes(std::span(sums)));
  }
  return hasher.digest();
}

struct RecordedFormat {
  Dtype dtype;
  tensor::Format format;
  const char* digest;  // of wgmma's sums for instruction_samples on an H200
};

inline constexpr std::array<RecordedFormat, 5> recorded_formats{{
    {Dtype::f16, tensor::f16, "3026ee3c7705e79b573a05e78feeed71"},
    {Dtype::bf16, tensor::bf16, "292849b3d789b69b9bdcd9466fcb86de"},
    {Dtype::tf32, tensor::tf32, "58f7be468687e647471038bb55c7c6e6"},
    {Dtype::f8e4m3, tensor::e4m3, "d337cd4f7d71cb92b3bb682334802497"},
    {Dtype::f8e5m2, tensor::e5m2, "5278d6acad28264a56ab93157fd50969"},
}};

}  // namespace gridrun::test
