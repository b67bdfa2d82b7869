#include "array/convert.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gridrun {
namespace {

template <class From, class To>
class ConvertedSource : public Source {
 public:
  explicit ConvertedSource(SharedSource source) : source_(std::move(source)) {}

  void read(std::uint64_t first, Bytes into) const override {
    std::array<From, 2048> originals;
    for (std::span<To> rest = elements_of<To>(into); !rest.empty();) {
      const auto part = std::span(originals).first(std::min(rest.size(), originals.size()));
      source_->read(first, std::as_writable_bytes(part));
      std::ranges::transform(part, rest.begin(),
                             [](From value) { return round_to<To>(to_double(value)); });
      first += part.size();
      rest = rest.subspan(part.size());
    }
  }

 private:
  SharedSource source_;
};

}  // namespace

SharedSource converted(SharedSource source, Dtype from, Dtype to) {
  if (from == to) return source;
  return visit_dtype(from, [&]<class From>(From) {
    return visit_dtype(to, [&]<class To>(To) -> SharedSource {
      if constexpr (std::is_integral_v<To>) {
        throw std::logic_error("only floats are rounded to");
      } else {
        return std::make_shared<ConvertedSource<From, To>>(source);
      }
    });
  });
}

}  // namespace gridrun
