#include <fmt/format.h>

#include <algorithm>

#include "formats/file_formats.hpp"
#include "formats/file_span.hpp"
#include "formats/fortran_order.hpp"
#include "formats/npy_cast.hpp"
#include "formats/npy_header.hpp"
#include "formats/source_cache.hpp"

namespace gridrun {
namespace {

template <class Word>
void swap_each(Bytes bytes) {
  for (Word& word : elements_of<Word>(bytes)) {
    word = static_cast<Word>(__builtin_bswap64(word) >> (64 - (8 * sizeof word)));
  }
}

class ByteSwappedSource : public Source {
 public:
  ByteSwappedSource(SharedSource stored, std::size_t element_size)
      : stored_(std::move(stored)), element_size_(element_size) {}

  void read(std::uint64_t first, Bytes into) const override {
    stored_->read(first, into);
    if (element_size_ == 2) swap_each<std::uint16_t>(into);
    if (element_size_ == 4) swap_each<std::uint32_t>(into);
    if (element_size_ == 8) swap_each<std::uint64_t>(into);
  }

 private:
  SharedSource stored_;
  std::size_t element_size_;
};

// Of the file's own type, but in C order and little-endian.
SharedSource npy_elements(const InputFile& file, const NpyHeader& header) {
  const FileSpan span(file, header.data_offset, header.type.size);
  SharedSource source = header.fortran_order ? fortran_order_source(span, header.shape)
                                             : std::make_shared<FileSpan>(span);
  if (!header.big_endian) return source;
  return std::make_shared<ByteSwappedSource>(source, header.type.size);
}

class NpyFile : public ArrayFile {
 public:
  explicit NpyFile(const InputFile& file)
      : path_(file.path()), header_(read_npy_header(file)), stored_(npy_elements(file, header_)) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return header_.type.dtype; }

  [[nodiscard]] Shape shape(Dtype /*dtype*/, bool /*matrix*/) const override {
    return header_.shape;
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool cast) const override {
    require_stated_shape(path_, header_.shape, shape);
    if (header_.type.dtype == stored_as(dtype)) return stored_;
    if (!cast) {
      refuse_file(path_, fmt::format("it holds {}, but the job needs {}; add 'cast: true' to "
                                     "convert it",
                                     header_.type.name, name_of(stored_as(dtype))));
    }
    return casts_.get(dtype,
                      [&](Dtype to) { return cast_npy_source(stored_, path_, header_, to); });
  }

 private:
  Path path_;
  NpyHeader header_;
  SharedSource stored_;
  SourceCache casts_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_npy_file(const Path& path) {
  return std::make_unique<NpyFile>(InputFile(path));
}

}  // namespace gridrun
