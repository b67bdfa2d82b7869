#include "array/convert.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gridrun {
namespace {

// Goes by way of f64, which takes a loop for each dtype rather than one for each pair.
class ConvertedSource : public Source {
 public:
  ConvertedSource(SharedSource source, Dtype from, Dtype to)
      : source_(std::move(source)), from_(from), to_(to) {}

  void read(std::uint64_t first, Bytes into) const override {
    std::array<double, 2048> batch;
    while (!into.empty()) {
      const auto values =
          std::span(batch).first(std::min(into.size() / size_of(to_), batch.size()));
      read_values(first, values);
      round_values(values, into);
      first += values.size();
      into = into.subspan(values.size() * size_of(to_));
    }
  }

 private:
  void read_values(std::uint64_t first, std::span<double> values) const {
    visit_dtype(from_, [&]<class From>(From) {
      std::array<From, 2048> originals;
      const auto part = std::span(originals).first(values.size());
      source_->read(first, std::as_writable_bytes(part));
      for (std::size_t i = 0; i < part.size(); ++i) values[i] = to_double(part[i]);
    });
  }

  void round_values(std::span<const double> values, Bytes into) const {
    visit_dtype(to_, [&]<class To>(To) {
      if constexpr (!std::is_integral_v<To>) {
        const std::span<To> rounded = elements_of<To>(into);
        for (std::size_t i = 0; i < values.size(); ++i) rounded[i] = round_to<To>(values[i]);
      }
    });
  }

  SharedSource source_;
  Dtype from_;
  Dtype to_;
};

}  // namespace

SharedSource converted(SharedSource source, Dtype from, Dtype to) {
  if (from == to) return source;
  if (is_integer(to)) throw std::logic_error("only floats are rounded to");
  return std::make_shared<ConvertedSource>(std::move(source), from, to);
}

}  // namespace gridrun
