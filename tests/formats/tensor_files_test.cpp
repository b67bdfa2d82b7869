// Broken .safetensors and .npz files. tests/cli reads those that the real libraries write.

#include <fmt/format.h>
#include <zip.h>

#include <fstream>
#include <thread>

#include "formats/file_helpers.hpp"
#include "formats/npy_header.hpp"

namespace gridrun::test {
namespace {

using testing::HasSubstr;

std::string safetensors_of(std::string_view header, std::string_view data) {
  return fmt::format("{}{}{}", bytes_of_values<std::uint64_t>({header.size()}), header, data);
}

std::string tensor_entry(std::string_view name, std::string_view type, std::string_view shape,
                         int begin, int end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, type,
                     shape, begin, end);
}

std::string one_tensor(std::string_view type, std::string_view shape, int bytes) {
  return safetensors_of("{" + tensor_entry("w", type, shape, 0, bytes) + "}",
                        std::string(bytes, 1));
}

std::string u8_npy(std::string_view elements) {
  return format_npy_header(Dtype::u8, {elements.size()}) + std::string(elements);
}

std::string npz_of(const std::string& member, int method) {
  const Scratch scratch;
  const Path path = scratch.folder() / "made.npz";
  zip_t* const archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
  zip_file_add(archive, "w.npy", zip_source_buffer(archive, member.data(), member.size(), 0), 0);
  zip_set_file_compression(archive, 0, method, 0);
  zip_close(archive);
  return InputFile(path).read_all();
}

TEST(Safetensors, FindsATensorOrTheNearestNames) {
  std::string header = R"({"__metadata__":{"format":"pt"},)" + tensor_entry("q", "F4", "[2]", 0, 1);
  for (int layer = 0; layer < 12; ++layer) {
    header += "," + tensor_entry(fmt::format("transformer.h.{}.bias", layer), "U8", "[]", layer + 1,
                                 layer + 2);
  }
  const std::string file = safetensors_of(header + "}  ", "?abcdefghijkl");
  const auto read = [&](std::optional<std::string> name) {
    return describe_file("m.safetensors", file, Dtype::u8, false, {.tensor = std::move(name)});
  };
  EXPECT_EQ(read("transformer.h.2.bias"), "[] 99");
  EXPECT_THAT(read("h.7.bias"), HasSubstr("nearest first, it has 'transformer.h.7.bias', "));
  EXPECT_THAT(read("transformer.h.10.bais"), HasSubstr("it has 'transformer.h.10.bias', "));
  EXPECT_THAT(read(std::nullopt), HasSubstr("13 tensors, so say which with 'tensor': 'q', "));
  EXPECT_EQ(read("q"), "m.safetensors: tensor 'q': it holds F4, for which there is no dtype");
  EXPECT_THAT(describe_file("a.npy", u8_npy("x"), Dtype::u8, false, {.tensor = "w"}),
              HasSubstr("'tensor' is for a file that ends in .npz or .safetensors"));
}

TEST(Safetensors, NamesWhatIsWrong) {
  const std::string sound = one_tensor("U8", "[2]", 2);
  ASSERT_EQ(describe_file("m.safetensors", sound, Dtype::u8), "[2] 1 1");
  const std::string two = fmt::format("{{{},{}}}", tensor_entry("a", "U8", "[2]", 0, 2),
                                      tensor_entry("b", "U8", "[2]", 1, 3));
  const std::vector<std::array<std::string, 2>> examples = {
      {"", "too short"},
      {"version https://git-lfs", "git lfs pull"},
      {sound.substr(0, 20), "truncated inside its header"},
      {sound.substr(0, sound.size() - 1), "truncated: its tensors need 2 bytes, but 1 follow"},
      {sound + "x", "too long"},
      {safetensors_of(two, "123"), "overlap"},
      {safetensors_of("{}", ""), "holds no tensors"},
      {safetensors_of("{\"w\":" + std::string(20'000, '['), ""), "not JSON"},
      {safetensors_of(R"({"w":7})", ""), "needs a sound"},
      {safetensors_of("{" + std::string(16 << 20, ' ') + "}", ""), "longer than the limit"},
      {one_tensor("U8", "[-1]", 1), "needs a sound"},
      {one_tensor("U8", "[3]", 2), "u8 [3] needs 3 bytes, but it has 2"},
      {one_tensor("U8", "[4294967296,4294967296]", 0), "but it has 0"},
      {one_tensor("U8", "[1,1,1,1,1,1,1,1,1]", 1), "limit of 8 axes"},
      {one_tensor("F32", "[1]", 4), "holds f32, but the job needs u8"},
  };
  for (const auto& [content, cause] : examples) {
    EXPECT_THAT(describe_file("m.safetensors", content, Dtype::u8), HasSubstr(cause));
  }
}

TEST(Npz, NoCutOrChangedByteIsMisread) {
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    const std::string sound = npz_of(u8_npy("\1\2\3"), method);
    ASSERT_EQ(describe_file("a.npz", sound, Dtype::u8), "[3] 1 2 3");
    for (std::size_t at = 0; at < sound.size(); ++at) {
      EXPECT_THAT(describe_file("a.npz", sound.substr(0, at), Dtype::u8), HasSubstr("truncated"));
      std::string changed = sound;
      changed[at] ^= 0x10;
      EXPECT_THAT(describe_file("a.npz", changed, Dtype::u8),
                  testing::AnyOf("[3] 1 2 3", testing::StartsWith("a.npz: ")));
    }
  }
}

TEST(Npz, BelievesNoSizeThatTheFileCannotHold) {
  constexpr std::uint32_t claimed = 1 << 30;
  const std::string header = format_npy_header(Dtype::u8, {claimed});
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    std::string archive = npz_of(header, method);
    EXPECT_THAT(describe_file("a.npz", archive, Dtype::u8), HasSubstr("it is truncated"));
    const auto size = static_cast<std::uint32_t>(claimed + header.size());
    archive.replace(archive.find("PK\1\2") + 24, 4, bytes_of_values<std::uint32_t>({size}));
    EXPECT_THAT(describe_file("a.npz", archive, Dtype::u8), HasSubstr("cannot hold 1073741"));
  }
}

TEST(RawFile, IsNoPyTorchCheckpoint) {
  EXPECT_THAT(describe_file("model.bin", "PK\3\4 archive/data.pkl", Dtype::u8),
              HasSubstr("PyTorch checkpoint"));
}

TEST(ArrayFile, IsRefusedOnceItHasChanged) {
  const std::vector<std::function<void(const Path&)>> changes = {
      [](const Path& path) { std::filesystem::resize_file(path, 2); },
      [](const Path& path) { replace_file(path, InputFile(path).read_all()); },
      [](const Path& path) {
        const auto written = std::filesystem::last_write_time(path);
        std::fstream(path).seekp(-1, std::ios::end).put('z');
        std::filesystem::last_write_time(path, written);
      }};
  const std::vector<std::array<std::string, 2>> files = {
      {"a.bin", "abc"},
      {"a.npy", u8_npy("abc")},
      {"a.npz", npz_of(u8_npy("abc"), ZIP_CM_STORE)},
      {"a.safetensors", one_tensor("U8", "[3]", 3)}};
  Scratch scratch;
  for (const auto& [name, content] : files) {
    for (const auto& change : changes) {
      const Path path = scratch.write(name, content);
      const auto file = open_array_file(path);
      read_file_bytes(*file, Dtype::u8, {3});
      std::this_thread::sleep_for(std::chrono::milliseconds(12));  // a tick of the files' clock
      change(path);
      EXPECT_THAT(refusal([&] { return read_file_bytes(*file, Dtype::u8, {3}); }),
                  testing::EndsWith("it changed while it was in use"))
          << name;
    }
  }
}

}  // namespace
}  // namespace gridrun::test
