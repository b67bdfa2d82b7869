#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/file_span.hpp"
#include "formats/source_cache.hpp"

namespace gridrun {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written unswapped");

class RawFile : public ArrayFile {
 public:
  explicit RawFile(const InputFile& file) : path_(file.path()), size_(file.size()) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return std::nullopt; }

  [[nodiscard]] Shape shape(Dtype dtype, bool /*matrix*/) const override {
    if (size_ == 0) refuse_shapeless_empty_file(path_);
    if (size_ % size_of(dtype) != 0) {
      refuse_file(path_, fmt::format("it has {}, which is not a whole number of {} elements",
                                     counted(size_, "byte"), name_of(dtype)));
    }
    return {size_ / size_of(dtype)};
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool /*cast*/) const override {
    const std::uint64_t needed = saturating_multiply(element_count(shape), size_of(dtype));
    if (needed != size_) {
      refuse_file(path_, fmt::format("it has {}, but {} {} needs {}", counted(size_, "byte"),
                                     name_of(dtype), format_shape(shape), needed));
    }
    return sources_.get(dtype, [&](Dtype stored) {
      return std::make_shared<FileSpan>(InputFile(path_), 0, size_of(stored));
    });
  }

 private:
  Path path_;
  std::uint64_t size_;
  SourceCache sources_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_raw_file(const Path& path) {
  return std::make_unique<RawFile>(InputFile(path));
}

}  // namespace gridrun
