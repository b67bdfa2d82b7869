#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "array/source.hpp"
#include "base/shape.hpp"

namespace gridrun {

// |got - want| <= atol + rtol * |want|
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

// What one output should hold.
struct Expectation {
  // Fills `want` with the elements from index `first` on. `inputs` holds the same stretch of each
  // input, for operations that stream. Empty if there is nothing to compare with.
  using Fill =
      std::function<void(std::uint64_t first, std::span<const ConstBytes> inputs, Bytes want)>;
  // For an element whose bits differ: its error over the error allowed, so that up to 1 passes.
  // Empty if the bits must be the same.
  using Excess = std::function<double(std::uint64_t index, const Number& got, const Number& want)>;

  Fill fill;
  Excess excess;
  // The sorted indices to check, if not all.
  std::optional<std::vector<std::uint64_t>> sample;
  // Whether `fill` works for any index without `inputs`.
  bool random_access = false;
};

// NaN matches only NaN, and an infinity only itself.
double excess_over(const Tolerance& tolerance, const Number& got, const Number& want);
Expectation::Excess within(const Tolerance& tolerance);

Expectation expect_source(SharedSource wanted);

// For results that are not exact: equality for integers, and for floats an rtol by dtype, with
// an atol of rtol times the root mean square of the finite values in `wanted`.
Tolerance default_tolerance(Dtype dtype, ConstBytes wanted);

// Seeded positions, both ends, and points along the first and last row and column.
std::vector<std::uint64_t> sample_positions(const Shape& shape, std::uint64_t seed);

}  // namespace gridrun
