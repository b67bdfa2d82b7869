#include "verify/mismatches.hpp"

#include <algorithm>

#include "verify/poison.hpp"

namespace gridrun {

Mismatches::Mismatches(Dtype array_dtype, Shape array_shape)
    : dtype(array_dtype), shape(std::move(array_shape)) {}

void Mismatches::check(const Criterion& criterion, std::uint64_t first,
                       std::span<const ConstBytes> inputs, ConstBytes got, Bytes scratch) {
  if (!criterion.expected.fill) return;
  if (!criterion.sample) {
    criterion.expected.fill(first, inputs, scratch.first(got.size()));
    compare(first, got, scratch.first(got.size()), criterion.expected.error_ratio);
    return;
  }
  const std::size_t size = size_of(dtype);
  const std::vector<std::uint64_t>& sample = *criterion.sample;
  std::vector<ConstBytes> elements(inputs.size());
  for (auto at = std::ranges::lower_bound(sample, first);
       at != sample.end() && (*at - first) * size < got.size(); ++at) {
    const std::size_t offset = (*at - first) * size;
    for (std::size_t i = 0; i < inputs.size(); ++i) elements[i] = inputs[i].subspan(offset, size);
    criterion.expected.fill(*at, elements, scratch.first(size));
    compare(*at, got.subspan(offset, size), scratch.first(size), criterion.expected.error_ratio);
  }
}

void Mismatches::compare(std::uint64_t first, ConstBytes got, ConstBytes want,
                         const Expected::ErrorRatio& ratio_of) {
  checked += got.size() / size_of(dtype);
  if (got.empty() || std::memcmp(got.data(), want.data(), got.size()) == 0) return;
  visit_dtype(dtype, [&]<class T>(T) {
    const std::span<const T> found = elements_of<T>(got);
    const std::span<const T> wanted = elements_of<T>(want);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (bits_of(found[i]) == bits_of(wanted[i])) continue;
      const double ratio =
          ratio_of ? ratio_of(first + i, to_number(found[i]), to_number(wanted[i])) : HUGE_VAL;
      if (ratio <= 1) continue;
      worst_ratio = std::max(worst_ratio, ratio);
      wrong_nans += std::isnan(to_double(found[i])) ? 1 : 0;
      add_wrong({first + i, bits_of(found[i]), bits_of(wanted[i])});
    }
  });
}

void Mismatches::add_wrong(const WrongElement& element) {
  const std::uint64_t row = element.index / columns();
  const std::uint64_t column = element.index % columns();
  ++wrong;
  wrong_poison += element.got_bits == poison_bits(dtype, Poison::first) ? 1 : 0;
  wrong_indices.include({element.index, element.index});
  wrong_rows.include({row, row});
  wrong_columns.include({column, column});
  if (examples.size() < kept_examples) examples.push_back(element);
  map.resize(map_rows() * map_columns());
  ++map[(row * map_rows() / rows() * map_columns()) + (column * map_columns() / columns())];
}

void Mismatches::merge(const Mismatches& other) {
  checked += other.checked;
  if (other.wrong == 0) return;
  wrong += other.wrong;
  wrong_nans += other.wrong_nans;
  wrong_poison += other.wrong_poison;
  worst_ratio = std::max(worst_ratio, other.worst_ratio);
  wrong_indices.include(other.wrong_indices);
  wrong_rows.include(other.wrong_rows);
  wrong_columns.include(other.wrong_columns);
  examples.insert(examples.end(), other.examples.begin(), other.examples.end());
  std::ranges::sort(examples, {}, &WrongElement::index);
  examples.resize(std::min(examples.size(), kept_examples));
  map.resize(other.map.size());
  std::ranges::transform(map, other.map, map.begin(), std::plus{});
}

}  // namespace gridrun
