#include "array/generators.hpp"

#include <gmock/gmock.h>

#include "array/digest.hpp"
#include "array/host_array.hpp"
#include "numeric/simd.hpp"

namespace gridrun::test {
namespace {

// Runs `check` once for each instruction set that this processor has.
template <class Check>
void at_each_simd_level(const Check& check) {
  const SimdLevel widest = simd_level();
  for (int level = 0; level <= static_cast<int>(widest); ++level) {
    simd_level() = static_cast<SimdLevel>(level);
    check();
  }
}

TEST(Philox, MatchesRandom123sPublishedVectors) {
  const auto first_block = [](const Philox& philox, std::uint64_t block) {
    std::vector<std::uint32_t> words(4 * Philox::batch_blocks);
    philox.fill(block, words);
    words.resize(4);
    return words;
  };
  at_each_simd_level([&] {
    EXPECT_THAT(first_block({}, 0),
                testing::ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
    EXPECT_THAT(first_block({UINT64_MAX, UINT32_MAX, UINT32_MAX}, UINT64_MAX),
                testing::ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  });
}

TEST(Generators, GiveTheSameBitsOnEveryInstructionSetAndInAnyChunks) {
  const Philox bits = seeded_bits(42, "a");
  for (const Dtype dtype :
       {Dtype::f32, Dtype::f64, Dtype::f16, Dtype::bf16, Dtype::i32, Dtype::i64, Dtype::u8}) {
    std::vector<SharedSource> sources = {uniform_source(dtype, bits, Number(3), Number(200))};
    if (!is_integer(dtype)) sources.push_back(normal_source(dtype, bits, 1, 3));
    for (const SharedSource& source : sources) {
      const SharedArray whole = materialise(*source, dtype, {20011});
      at_each_simd_level([&] {
        HostArray pieces(dtype, whole->shape());
        const std::size_t size = size_of(dtype);
        for (std::uint64_t first = 0; first < 20011; first += 777) {
          source->read(first,
                       pieces.bytes().subspan(first * size,
                                              std::min<std::uint64_t>(777, 20011 - first) * size));
        }
        EXPECT_EQ(digest_of(pieces.bytes()), digest_of(whole->bytes())) << name_of(dtype);
      });
    }
  }
}

TEST(Digest, OfNoBytesIsXxh3s) { EXPECT_EQ(digest_of({}), "99aa06d3014798d86001c324468d497f"); }

}  // namespace
}  // namespace gridrun::test
