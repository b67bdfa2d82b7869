#include "formats/cast_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/parallel.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {
namespace {

// A cast goes by way of f64, i64 or u64, whichever holds the stored type exactly. That takes a
// loop per type, where direct casts would take one per pair.
template <class Wide>
using WidenElements = void (*)(const std::byte* stored, std::span<Wide> into);

template <class Stored, class Wide>
void widen_elements(const std::byte* stored, std::span<Wide> into) {
  for (std::size_t i = 0; i < into.size(); ++i) {
    if constexpr (std::is_same_v<Stored, Bool>) {
      into[i] = stored[i] == std::byte{0} ? 0 : 1;
    } else {
      Stored element;
      std::memcpy(&element, stored + (i * sizeof element), sizeof element);
      if constexpr (std::is_integral_v<Stored>) {
        into[i] = Wide{element};
      } else {
        into[i] = to_double(element);
      }
    }
  }
}

// Stops at the first value that does not fit, and returns how many did.
template <class T, class Wide>
[[gnu::flatten]] std::size_t narrow_elements(std::span<const Wide> values, std::byte* into) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<T> element = to_element<T>(Number(values[i]));
    if (!element) return i;
    std::memcpy(into + (i * sizeof(T)), &*element, sizeof(T));
  }
  return values.size();
}

struct CastRequest {
  SharedSource stored;
  std::size_t stored_size;
  Dtype dtype;
  std::string label;
  Shape shape;
};

template <class Wide>
class CastSource : public Source {
 public:
  CastSource(CastRequest request, WidenElements<Wide> widen)
      : request_(std::move(request)), widen_(widen) {}

  void read(std::uint64_t first, Bytes into) const override {
    constexpr std::size_t elements_per_read = 1 << 17;
    const std::size_t size = size_of(request_.dtype);
    const std::size_t count = into.size() / size;
    std::vector<std::byte> stored;
    for (std::size_t done = 0; done < count; done += elements_per_read) {
      stored.resize(std::min(elements_per_read, count - done) * request_.stored_size);
      request_.stored->read(first + done, stored);
      convert(first + done, stored, &into[done * size]);
    }
  }

 private:
  void convert(std::uint64_t first, ConstBytes stored, std::byte* into) const {
    std::array<Wide, 1024> batch;
    const std::size_t count = stored.size() / request_.stored_size;
    for (std::size_t done = 0; done < count; done += batch.size()) {
      const std::span<Wide> values(batch.data(), std::min(batch.size(), count - done));
      widen_(&stored[done * request_.stored_size], values);
      const std::size_t fitted = visit_dtype(request_.dtype, [&]<class T>(T) {
        return narrow_elements<T, Wide>(values, into + (done * sizeof(T)));
      });
      if (fitted == values.size()) continue;
      throw_bad_file(request_.label,
                     fmt::format("element {} is {}, which {} cannot hold",
                                 format_index(request_.shape, first + done + fitted),
                                 to_string(Number(values[fitted])), name_of(request_.dtype)));
    }
  }

  CastRequest request_;
  WidenElements<Wide> widen_;
};

SharedSource unchecked_cast(Dtype from, const CastRequest& request) {
  return visit_dtype(from, [&]<class T>(T) -> SharedSource {
    using Integer = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;
    using Wide = std::conditional_t<std::is_integral_v<T>, Integer, double>;
    return std::make_shared<CastSource<Wide>>(request, widen_elements<T, Wide>);
  });
}

void read_and_discard(const Source& source, std::uint64_t count, std::size_t element_size) {
  constexpr std::uint64_t chunk = 1 << 17;
  std::vector<std::vector<std::byte>> buffers(thread_count());
  parallel_for((count + chunk - 1) / chunk, [&](std::uint64_t index, unsigned thread) {
    buffers[thread].resize(std::min(chunk, count - (index * chunk)) * element_size);
    source.read(index * chunk, buffers[thread]);
  });
}

}  // namespace

SharedSource cast_source(SharedSource stored, const StoredArray& array, Dtype dtype) {
  SharedSource source = unchecked_cast(
      array.dtype, {std::move(stored), size_of(array.dtype), dtype, array.label, array.shape});
  if (is_integer(dtype)) read_and_discard(*source, element_count(array.shape), size_of(dtype));
  return source;
}

}  // namespace gridrun
