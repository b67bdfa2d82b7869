#include "numeric/philox.hpp"

#include <array>
#include <cstring>

#include "numeric/simd.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace gridrun {
namespace {

// Each 64-bit lane carries one word of one block in its low half; what the high half holds does
// not matter. The multiply is spelled out per instruction set because compilers do not find it.
struct OneLane {
  using Vector [[gnu::vector_size(8)]] = std::uint64_t;
  static void multiply(Vector& lanes, std::uint32_t by) { lanes = (lanes & 0xffffffffU) * by; }
};

#ifdef __x86_64__
struct FourLanes {
  using Vector [[gnu::vector_size(32)]] = std::uint64_t;
  [[GRIDRUN_AVX2]] static void multiply(Vector& lanes, std::uint32_t by) {
    lanes = Vector(_mm256_mul_epu32(__m256i(lanes), _mm256_set1_epi64x(by)));
  }
};

struct EightLanes {
  using Vector [[gnu::vector_size(64)]] = std::uint64_t;
  [[GRIDRUN_AVX512]] static void multiply(Vector& lanes, std::uint32_t by) {
    lanes = Vector(_mm512_maskz_mul_epu32(0xff, __m512i(lanes), _mm512_set1_epi64(by)));
  }
};
#endif

template <class Lanes>
void fill_blocks(const Philox philox, std::uint64_t block, std::span<std::uint32_t> words) {
  using Vector = Lanes::Vector;
  constexpr std::size_t lanes = sizeof(Vector) / 8;
  Vector lane_numbers{};
  for (std::size_t lane = 0; lane < lanes; ++lane) lane_numbers[lane] = lane;

  for (std::size_t at = 0; at < words.size(); at += 4 * lanes, block += lanes) {
    Vector c0 = lane_numbers + block;
    Vector c1 = c0 >> 32;
    Vector c2 = Vector{} + philox.stream;
    Vector c3 = Vector{} + philox.last_word;
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < 10; ++round) {
      Lanes::multiply(c0, 0xD2511F53U);
      Lanes::multiply(c2, 0xCD9E8D57U);
      const Vector next0 = (c2 >> 32) ^ c1 ^ (philox.seed + (round * 0x9E3779B9U));
      const Vector next2 = (c0 >> 32) ^ c3 ^ ((philox.seed >> 32) + (round * 0xBB67AE85U));
      c1 = c2;
      c3 = c0;
      c0 = next0;
      c2 = next2;
    }
    const Vector first_pair = (c0 & 0xffffffffU) | (c1 << 32);
    const Vector second_pair = (c2 & 0xffffffffU) | (c3 << 32);
    std::array<std::uint64_t, 2 * lanes> pairs{};
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      pairs[2 * lane] = first_pair[lane];
      pairs[(2 * lane) + 1] = second_pair[lane];
    }
    std::memcpy(&words[at], pairs.data(), sizeof pairs);
  }
}

}  // namespace

void Philox::fill(std::uint64_t first_block, std::span<std::uint32_t> words) const {
#ifdef __x86_64__
  if (simd_level() == SimdLevel::avx512) {
    run_with_avx512([&] { fill_blocks<EightLanes>(*this, first_block, words); });
    return;
  }
  if (simd_level() == SimdLevel::avx2) {
    run_with_avx2([&] { fill_blocks<FourLanes>(*this, first_block, words); });
    return;
  }
#endif
  fill_blocks<OneLane>(*this, first_block, words);
}

}  // namespace gridrun
