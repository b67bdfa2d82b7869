#include "formats/array_writer.hpp"

#include "formats/file_helpers.hpp"

namespace gridrun::test {
namespace {

std::string write_in_chunks(const Path& path, Dtype dtype, const Shape& shape,
                            const std::string& bytes, std::size_t chunk) {
  ArrayWriter writer(path, dtype, shape);
  std::string scratch;
  for (std::size_t first = 0; first < element_count(shape); first += chunk) {
    const std::string part = bytes.substr(first * size_of(dtype), chunk * size_of(dtype));
    writer.append(writer.encode(first, std::as_bytes(std::span(part)), scratch));
  }
  writer.commit();
  return InputFile(path).read_all();
}

// Often a zero or a subnormal. Text keeps only the positive quiet NaN.
std::string pick_element(Dtype dtype) {
  if (dtype == Dtype::boolean) return {static_cast<char>(pick_between(0, 1))};
  std::string bytes(size_of(dtype), '\0');
  for (std::size_t i = pick_between(0, bytes.size()); i-- > 0;) {
    bytes[i] = static_cast<char>(pick_between(0, 255));
  }
  if (pick_between(0, 1) == 0) bytes.back() = static_cast<char>(bytes.back() ^ 0x80);
  const std::uint64_t bits =
      element_bits(dtype, element_at(dtype, std::as_bytes(std::span(bytes)), 0));
  return {reinterpret_cast<const char*>(&bits), bytes.size()};
}

TEST(ArrayWriter, WritesEachFormat) {
  const Scratch scratch;
  const auto written = [&](const char* name, Dtype dtype, const Shape& shape,
                           const std::string& bytes) {
    return write_in_chunks(scratch.folder() / name, dtype, shape, bytes, 3);
  };
  const std::string four = bytes_of_values<float>({0.1F, -0.0F, INFINITY, 1e-45F});
  EXPECT_EQ(written("a.csv", Dtype::f32, {2, 1, 2}, four), "0.1,-0\ninf,1e-45\n");
  EXPECT_EQ(written("a.CSV", Dtype::f32, {4}, four), "0.1\n-0\ninf\n1e-45\n");
  EXPECT_EQ(written("a.txt", Dtype::u8, {2, 2}, "\1\2\3\4"),
            "[0][0] 1\n[0][1] 2\n[1][0] 3\n[1][1] 4\n");
  EXPECT_EQ(written("a.bin", Dtype::f32, {4}, four), four);
  EXPECT_EQ(written("a.npy", Dtype::bf16, {1}, "ab"),
            std::string("\x93NUMPY\1\0v\0", 10) +
                "{'descr': '<V2', 'fortran_order': False, 'shape': (1,), }" + std::string(60, ' ') +
                "\nab");
  EXPECT_EQ(output_format("a.json"), std::nullopt);
  EXPECT_EQ(least_file_size(OutputFormat::npy, Dtype::f32, {1ULL << 62, 2}), UINT64_MAX);
}

TEST(ArrayWriter, LeavesNothingWithoutCommit) {
  const Scratch scratch;
  {
    const ArrayWriter writer(scratch.folder() / "a.npy", Dtype::f32, {4});
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.folder()));
}

TEST(ArrayWriter, EveryFormatReadsBackToTheSameBits) {
  for (const char* name : {"a.npy", "a.bin", "a.csv", "a.txt"}) {
    EXPECT_TRUE(rc::check([&] {
      const auto dtype =
          static_cast<Dtype>(pick_between(0, static_cast<int>(dtype_infos.size()) - 1));
      Shape shape(pick_between(0, 3));
      for (std::uint64_t& size : shape) size = pick_between(0, 5);
      std::string bytes;
      for (std::uint64_t i = 0; i < element_count(shape); ++i) bytes += pick_element(dtype);
      const Scratch scratch;
      const Path path = scratch.folder() / name;
      const std::size_t size =
          write_in_chunks(path, dtype, shape, bytes, pick_between(1, 9)).size();
      const OutputFormat format = output_format(path).value_or(OutputFormat::bin);
      const std::uint64_t least = least_file_size(format, dtype, shape);
      const bool is_text = format == OutputFormat::csv || format == OutputFormat::txt;
      return (is_text ? size >= least : size == least) &&
             read_file_bytes(*open_array_file(path), dtype, shape) == bytes;
    })) << name;
  }
}

}  // namespace
}  // namespace gridrun::test
