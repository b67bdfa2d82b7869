#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/file_bytes.hpp"
#include "formats/file_formats.hpp"
#include "formats/source_cache.hpp"

namespace gridrun {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written unswapped");

class RawFile : public ArrayFile {
 public:
  explicit RawFile(const InputFile& file)
      : path_(file.path()), size_(file.size()), bytes_(bytes_of_file(file)) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return std::nullopt; }

  [[nodiscard]] Shape shape(Dtype dtype, bool /*matrix*/) const override {
    if (size_ == 0) throw_shapeless_empty_file(path_);
    if (size_ % size_of(dtype) != 0) {
      throw_bad_file(path_, fmt::format("it has {}, which is not a whole number of {} elements",
                                        counted(size_, "byte"), name_of(dtype)));
    }
    return {size_ / size_of(dtype)};
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool /*cast*/) const override {
    const std::uint64_t needed = saturating_multiply(element_count(shape), size_of(dtype));
    if (needed != size_) {
      throw_bad_file(path_, fmt::format("it has {}, but {} {} needs {}", counted(size_, "byte"),
                                        name_of(dtype), format_shape(shape), needed));
    }
    return sources_.get(dtype,
                        [&](Dtype stored) { return packed_source({bytes_, 0, size_of(stored)}); });
  }

 private:
  Path path_;
  std::uint64_t size_;
  OpenBytes bytes_;
  SourceCache sources_;
};

// torch.save writes a zip archive whose first member is data.pkl, and models name it .bin.
bool is_pytorch_checkpoint(const InputFile& file) {
  std::string start(std::min<std::uint64_t>(file.size(), 300), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  return start.starts_with("PK\3\4") && start.find("/data.pkl") != std::string::npos;
}

}  // namespace

std::unique_ptr<ArrayFile> open_raw_file(const InputFile& file, const FileOptions& /*options*/) {
  if (is_pytorch_checkpoint(file)) {
    throw_bad_file(file.path(),
                   "it is a PyTorch checkpoint, not raw elements; use its .safetensors");
  }
  return std::make_unique<RawFile>(file);
}

}  // namespace gridrun
