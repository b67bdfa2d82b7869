#include "formats/stored_array.hpp"

#include <fmt/format.h>

#include "formats/cast_source.hpp"
#include "formats/file_formats.hpp"
#include "formats/fortran_order.hpp"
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

class StoredArrayFile : public ArrayFile {
 public:
  StoredArrayFile(StoredArray array, std::function<OpenBytes()> prepare)
      : array_(std::move(array)), prepare_(std::move(prepare)) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return array_.dtype; }

  [[nodiscard]] Shape shape(Dtype /*dtype*/, bool /*matrix*/) const override {
    return array_.shape;
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool cast) const override {
    require_stated_shape(array_.label, array_.shape, shape);
    if (array_.dtype == stored_as(dtype)) return own_elements();
    if (array_.either_fp8 && dtype == Dtype::f8e5m2 && !cast) return own_elements();
    if (!cast) {
      throw_bad_file(
          array_.label,
          fmt::format("it holds {}, but the job needs {}; add 'cast: true' to convert it",
                      name_of(array_.dtype), name_of(stored_as(dtype))));
    }
    const SharedSource own = own_elements();
    return sources_.get(dtype, [&](Dtype to) { return cast_source(own, array_, to); });
  }

 private:
  // In C order, and little-endian.
  [[nodiscard]] SharedSource own_elements() const {
    return sources_.get(array_.dtype, [&](Dtype own) -> SharedSource {
      const PackedElements packed{prepare_(), array_.offset, size_of(own)};
      SharedSource source =
          array_.fortran_order ? fortran_order_source(packed, array_.shape) : packed_source(packed);
      if (!array_.big_endian) return source;
      return std::make_shared<ByteSwappedSource>(source, size_of(own));
    });
  }

  StoredArray array_;
  std::function<OpenBytes()> prepare_;
  SourceCache sources_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_stored_array(StoredArray array,
                                             std::function<OpenBytes()> prepare) {
  return std::make_unique<StoredArrayFile>(std::move(array), std::move(prepare));
}

}  // namespace gridrun
