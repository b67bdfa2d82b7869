#include "verify/mismatches.hpp"

#include <algorithm>

#include "verify/poison.hpp"

namespace gridrun {

Mismatches::Mismatches(Dtype array_dtype, Shape array_shape)
    : dtype(array_dtype), shape(std::move(array_shape)) {}

void Mismatches::check(const Criterion& criterion, std::uint64_t first,
                       std::span<const ConstBytes> inputs, ConstBytes got, Bytes scratch) {
  if (!criterion.has_values()) return;
  if (!criterion.sample) {
    criterion.expected.fill(first, inputs, scratch.first(got.size()));
    check_stretch(criterion, first, got, scratch.first(got.size()));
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
    check_stretch(criterion, *at, got.subspan(offset, size), scratch.first(size));
  }
}

void Mismatches::check_stretch(const Criterion& criterion, std::uint64_t first, ConstBytes got,
                               ConstBytes want) {
  compare(first, got, want, criterion.expected.error_ratio);
  measure_reach(criterion, first, want);
  if (criterion.before) {
    const ConstBytes before = criterion.before->bytes().subspan(first * size_of(dtype), got.size());
    unchanged.count(dtype, first, before, got, want);
  }
}

void Mismatches::measure_reach(const Criterion& criterion, std::uint64_t first, ConstBytes want) {
  visit_dtype(dtype, [&]<class T>(T zero) {
    const std::span<const T> wanted = elements_of<T>(want);
    any_finite = any_finite ||
                 std::ranges::any_of(wanted, [](T it) { return std::isfinite(to_double(it)); });
    if (criterion.needs_equal_bits()) return;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (to_double(wanted[i]) == 0) continue;
      ++nonzero;
      if (criterion.expected.error_ratio(first + i, to_number(zero), to_number(wanted[i])) <= 1) {
        ++blind;
      }
    }
  });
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
      const Number value = to_number(found[i]);
      const double ratio = ratio_of ? ratio_of(first + i, value, to_number(wanted[i])) : HUGE_VAL;
      if (ratio == 0) continue;
      const double apart = distance(value, to_number(wanted[i]));
      const double error = std::isnan(apart) ? HUGE_VAL : apart;
      margin = std::max(margin, ratio);
      max_error = std::max(max_error, error);
      if (ratio <= 1) continue;
      wrong_nans += std::isnan(value.real()) ? 1 : 0;
      wrong_zeros += value.real() == 0 ? 1 : 0;
      add_wrong({first + i, bits_of(found[i]), bits_of(wanted[i]), error});
    }
  });
}

void Mismatches::add_wrong(const WrongElement& element) {
  const std::uint64_t row = element.index / columns();
  const std::uint64_t column = element.index % columns();
  ++wrong;
  wrong_bits |= element.got_bits ^ element.want_bits;
  wrong_poison += element.got_bits == poison_bits(dtype, Poison::first) ? 1 : 0;
  wrong_indices.include({element.index, element.index});
  wrong_rows.include({row, row});
  wrong_axes.resize(shape.size());
  std::uint64_t rest = element.index;
  for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    const std::uint64_t along = rest % shape[axis];
    wrong_axes[axis].range.include({along, along});
    wrong_axes[axis].residues.set(along % AxisPattern::longest_period);
  }
  if (examples.size() < kept_examples) examples.push_back(element);
  add_worst(element);
  map.resize(map_rows() * map_columns());
  ++map[(row * map_rows() / rows() * map_columns()) + (column * map_columns() / columns())];
}

void Mismatches::add_worst(const WrongElement& element) {
  const auto rank = [](const WrongElement& it) { return std::pair(-it.error, it.index); };
  if (worst.size() == kept_worst && rank(element) > rank(worst.back())) return;
  worst.insert(std::ranges::upper_bound(worst, rank(element), {}, rank), element);
  worst.resize(std::min(worst.size(), kept_worst));
}

void Mismatches::merge(const Mismatches& other) {
  checked += other.checked;
  max_error = std::max(max_error, other.max_error);
  margin = std::max(margin, other.margin);
  any_finite |= other.any_finite;
  nonzero += other.nonzero;
  blind += other.blind;
  unchanged.merge(other.unchanged);
  if (other.wrong == 0) return;
  wrong += other.wrong;
  wrong_nans += other.wrong_nans;
  wrong_zeros += other.wrong_zeros;
  wrong_poison += other.wrong_poison;
  wrong_bits |= other.wrong_bits;
  wrong_indices.include(other.wrong_indices);
  wrong_rows.include(other.wrong_rows);
  wrong_axes.resize(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    wrong_axes[axis].include(other.wrong_axes[axis]);
  }
  examples.insert(examples.end(), other.examples.begin(), other.examples.end());
  std::ranges::sort(examples, {}, &WrongElement::index);
  examples.resize(std::min(examples.size(), kept_examples));
  for (const WrongElement& element : other.worst) add_worst(element);
  map.resize(other.map.size());
  std::ranges::transform(map, other.map, map.begin(), std::plus{});
}

}  // namespace gridrun
