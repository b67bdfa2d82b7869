#include <fmt/format.h>

#include <numeric>

#include "base/parallel.hpp"
#include "formats/file_helpers.hpp"
#include "formats/fortran_order.hpp"
#include "formats/npy_header.hpp"

namespace gridrun::test {
namespace {

using namespace std::string_literals;

std::string npy_with_header(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size() + 1);
  return "\x93NUMPY"s + version + '\0' + length + header + '\n' + data;
}

std::string npy_of(std::string_view descr, std::string_view shape, const std::string& data,
                   bool fortran = false, char version = 1) {
  return npy_with_header(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", descr,
                                     fortran ? "True" : "False", shape),
                         data, version);
}

struct NpyExample {
  std::string content;
  Dtype dtype;
  std::string expected;
};

TEST(NpyFile, ReadsWhatNumPyWrites) {
  const std::string two = bytes_of_values<float>({1.5, -2});
  const std::vector<NpyExample> examples = {
      {npy_of("<f4", "(2,)", two), Dtype::f32, "[2] 1.5 -2"},
      {npy_of("<f4", "(2,)", two, false, 2), Dtype::tf32, "[2] 1.5 -2"},
      {npy_of("<f4", "(2L, 1L)", two, false, 3), Dtype::f32, "[2, 1] 1.5 -2"},
      {npy_with_header(R"({"shape":(1,2),"fortran_order":False,"descr":"=f4"})", two), Dtype::f32,
       "[1, 2] 1.5 -2"},
      {npy_of("|u1", "(2, 3)", "\1\4\2\5\3\6", true), Dtype::u8, "[2, 3] 1 2 3 4 5 6"},
      {npy_of(">f2", "(2, 2)", "\x3c\0\x42\0\x40\0\x44\0"s, true), Dtype::f16, "[2, 2] 1 2 3 4"},
      {npy_of(">i4", "()", "\0\0\1\2"s), Dtype::i32, "[] 258"},
      {npy_of(">f8", "(1,)", "\x3f\xf8\0\0\0\0\0\0"s), Dtype::f64, "[1] 1.5"},
      {npy_of("<f4", "(3, 0)", "", true), Dtype::f32, "[3, 0]"},
      {npy_of("<V2", "(1,)", "\xc0\x3f"), Dtype::bf16, "[1] 1.5"},
      {npy_of("|V2", "(1,)", "\xc0\x3f"), Dtype::bf16, "[1] 1.5"},
  };
  for (const auto& [content, dtype, expected] : examples) {
    EXPECT_EQ(describe_file("a.NPY", content, dtype), expected);
  }
}

TEST(NpyFile, CastsOnceAndChecksIntegers) {
  const std::vector<NpyExample> examples = {
      {npy_of("|i1", "(2,)", "\xff\x7f"), Dtype::i32, "[2] -1 127"},
      {npy_of(">i2", "(1,)", "\xff\xfe"), Dtype::f32, "[1] -2"},
      {npy_of("<u2", "(1,)", "\xff\xff"), Dtype::u32, "[1] 65535"},
      {npy_of("|b1", "(2,)", "\0\1"s), Dtype::f16, "[2] 0 1"},
      // Both lie just above a tie, which a second rounding would take down to the even neighbour.
      {npy_of("<f8", "(1,)", bytes_of_values<double>({1 + 0x1p-11 + 0x1p-40})), Dtype::f16,
       "[1] 1.001"},
      {npy_of("<u8", "(1,)", bytes_of_values<std::uint64_t>({(1ULL << 63) + (1ULL << 39) + 1})),
       Dtype::f32, "[1] 9.223373e+18"},
      {npy_of("<u8", "(1,)", std::string(8, '\xff')), Dtype::i64,
       "a.npy: element [0] is 18446744073709551615, which i64 cannot hold"},
      {npy_of("<f4", "(2, 2)", bytes_of_values<float>({1, 2.5, 3, 4}), true), Dtype::i32,
       "a.npy: element [1][0] is 2.5, which i32 cannot hold"},
      {npy_of("<f4", "(1,)", bytes_of_values<float>({NAN})), Dtype::u8,
       "a.npy: element [0] is nan, which u8 cannot hold"},
  };
  for (const auto& [content, dtype, expected] : examples) {
    EXPECT_EQ(describe_file("a.npy", content, dtype, true), expected);
  }
}

TEST(NpyFile, ChecksEveryValueBeforeTheFirstRead) {
  std::vector<std::int32_t> values(300'000);
  std::iota(values.begin(), values.end(), 0);
  values.back() = -1;
  Scratch scratch;
  const auto file =
      open_array_file(scratch.write("a.npy", npy_of("<i4", "(300000,)", bytes_of_values(values))));
  EXPECT_THAT(refusal([&] { return file->source(Dtype::u32, {300'000}, true); }),
              testing::EndsWith("element [299999] is -1, which u32 cannot hold"));
  EXPECT_TRUE(read_file_bytes(*file, Dtype::i64, {300'000}, true) ==
              bytes_of_values<std::int64_t>({values.begin(), values.end()}));
  EXPECT_EQ(file->source(Dtype::i64, {300'000}, true), file->source(Dtype::i64, {300'000}, true));
}

TEST(NpyFile, NamesWhatIsWrong) {
  const std::vector<std::array<std::string, 2>> examples = {
      {"", "it is empty"},
      {"1,2,3\n", "not a .npy file"},
      {"PK\3\4 and so on", ".npz archive"},
      {npy_of("<f4", "(1,)", "1234").substr(0, 30), "truncated inside its .npy header"},
      {npy_of("<f4", "(2,)", "1234567"), "truncated: f32 [2] needs 8 bytes, but 7 follow"},
      {npy_of("<f4", "(1,)", "12345"), "too long for one array"},
      {npy_of("<f4", "(4294967296, 4294967296)", ""), "truncated"},
      {npy_of("<f4", "(-1,)", ""), "not a 64-bit count"},
      {npy_of("<f4", "(1,1,1,1,1,1,1,1,1)", "1234"), "limit of 8 axes"},
      {npy_of("<f4", "(1,)", "1234", false, 4), "version 4"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "longer than the limit"},
      {npy_of("|O", "(1,)", "1234"), "pickled Python objects"},
      {npy_of("<c8", "(1,)", "12345678"), "complex numbers"},
      {npy_with_header("{'descr': [('x', '<f4')], 'shape': (1,)}", "1234"), "structured array"},
      {npy_with_header("{'descr': '<f4', 'shape': (1,)}", "1234"), "header is damaged"},
      {npy_with_header("{'descr': '<f4", ""), "header is damaged"},
      {npy_of("<f8", "(1,)", "12345678"), "holds f64, but the job needs f32; add 'cast: true'"},
  };
  for (const auto& [content, cause] : examples) {
    EXPECT_THAT(describe_file("a.npy", content, Dtype::f32), testing::HasSubstr(cause));
  }
  EXPECT_THAT(describe_file("a.xlsx", "PK", Dtype::f32), testing::HasSubstr("must end in .npy"));
}

TEST(NpyFile, FitsOnlyItsOwnShape) {
  Scratch scratch;
  const auto scalar = open_array_file(scratch.write("a.npy", npy_of("|u1", "()", "x")));
  EXPECT_EQ(scalar->dtype(), Dtype::u8);
  EXPECT_EQ(read_file_bytes(*scalar, Dtype::u8, {1}), "x");
  EXPECT_THAT(refusal([&] { return scalar->source(Dtype::u8, {1, 1}, false); }),
              testing::EndsWith("its shape is [], but the job needs [1, 1]"));
}

TEST(RawFile, TakesAnyShapeOfItsSize) {
  EXPECT_EQ(describe_file("a.bin", bytes_of_values<float>({1, 2}), Dtype::f32), "[2] 1 2");
  EXPECT_THAT(describe_file("a.bin", "", Dtype::f32), testing::HasSubstr("holds no numbers"));
  EXPECT_EQ(describe_file("a.bin", "12345", Dtype::f32),
            "a.bin: it has 5 bytes, which is not a whole number of f32 elements");
  Scratch scratch;
  const auto file = open_array_file(scratch.write("a.bin", "123456"));
  EXPECT_EQ(read_file_bytes(*file, Dtype::u8, {2, 3}), "123456");
  EXPECT_THAT(refusal([&] { return file->source(Dtype::f16, {2, 3}, false); }),
              testing::EndsWith("it has 6 bytes, but f16 [2, 3] needs 12"));
  scratch.write("a.bin", "1234567");
  EXPECT_THAT(refusal([&] { return read_file_bytes(*file, Dtype::u8, {6}); }),
              testing::EndsWith("it changed while it was in use"));
}

// Reads, in chunks on all threads, a Fortran-order file in which each element is its C-order index.
bool transposes_to_c_order(const Shape& shape, std::uint64_t band_bytes, std::uint64_t chunk) {
  const std::uint64_t count = element_count(shape);
  std::vector<std::uint32_t> stored(count);
  for (std::uint64_t position = 0; position < count; ++position) {
    std::uint64_t rest = position;
    for (const std::uint64_t size : shape) {
      stored[position] = (stored[position] * size) + (rest % size);
      rest /= size;
    }
  }
  Scratch scratch;
  const InputFile file(scratch.write("a.bin", bytes_of_values(stored)));
  const SharedSource source = fortran_order_source({bytes_of_file(file), 0, 4}, shape, band_bytes);
  std::vector<std::uint32_t> read(count);
  parallel_for((count + chunk - 1) / chunk, [&](std::uint64_t index, unsigned) {
    const std::uint64_t first = index * chunk;
    source->read(first, std::as_writable_bytes(
                            std::span(read).subspan(first, std::min(chunk, count - first))));
  });
  std::iota(stored.begin(), stored.end(), 0);
  return read == stored;
}

TEST(FortranOrder, AnyShapeInAnyBandsAndChunks) {
  EXPECT_TRUE(rc::check([] {
    Shape shape(pick_between(1, 5));
    for (std::uint64_t& size : shape) size = pick_between(1, 6);
    return transposes_to_c_order(shape, pick_between(4, 400), pick_between(1, 100));
  }));
}

TEST(FortranOrder, LongColumnsAndSmallReads) {
  EXPECT_TRUE(transposes_to_c_order({5000, 37}, 400'000, 10'001));
  EXPECT_TRUE(transposes_to_c_order({3, 1500, 35}, 100'000, 10'001));
  EXPECT_TRUE(transposes_to_c_order({2, 70'000}, 1 << 20, 10'001));
  EXPECT_TRUE(transposes_to_c_order({300, 250}, 1 << 20, 200));
}

}  // namespace
}  // namespace gridrun::test
