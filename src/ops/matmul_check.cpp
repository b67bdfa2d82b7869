#include "ops/matmul_check.hpp"

#include <algorithm>

#include "array/convert.hpp"
#include "array/generators.hpp"
#include "base/parallel.hpp"
#include "numeric/cpu_product.hpp"
#include "ops/reference.hpp"

namespace gridrun {
namespace {

enum class Operands : std::uint8_t { values, magnitudes };

// One element by the definition. It shares no code with the blocked product, which it checks on
// the CPU device.
template <class T>
auto plain_dot(const ProductOperands& product, std::uint64_t index, Operands operands) {
  using Sum = Computed<T>;
  const T* const row = static_cast<const T*>(product.a) + (index / product.n * product.k);
  const T* const column = static_cast<const T*>(product.b) + (index % product.n);
  Sum sum = 0;
  for (std::uint64_t k = 0; k < product.k; ++k) {
    const Sum a = computed(row[k]);
    const Sum b = computed(column[k * product.n]);
    if constexpr (std::is_integral_v<T>) {
      sum += a * b;
    } else if (operands == Operands::magnitudes && a != 0 && b != 0) {
      constexpr Sum least = std::numeric_limits<Sum>::min();
      sum = std::fma(std::max(std::abs(a), least), std::max(std::abs(b), least), sum);
    } else {
      sum = std::fma(a, b, sum);
    }
  }
  return stored<Sum>(sum + 0);
}

// The product's accumulators at every index, or at the sampled ones.
class Accumulators : public Source {
 public:
  Accumulators(const ProductOperands& product, Operands operands,
               std::optional<std::vector<std::uint64_t>> sample)
      : sample_(std::move(sample)),
        values_(accumulator_dtype(product.dtype),
                {sample_ ? sample_->size() : product.m * product.n}) {
    if (!sample_) {
      (operands == Operands::values ? cpu_product : cpu_magnitude_product)(product,
                                                                           values_.bytes().data());
      return;
    }
    visit_among<Dtype::f32, Dtype::f64, Dtype::i32, Dtype::f16, Dtype::bf16>(
        product.dtype, [&]<class T>(T) {
          parallel_for(sample_->size(), [&](std::uint64_t slot, unsigned) {
            elements_of<Computed<T>>(values_.bytes())[slot] =
                plain_dot<T>(product, (*sample_)[slot], operands);
          });
        });
  }

  void read(std::uint64_t first, Bytes into) const override { values_.read(slot_of(first), into); }
  [[nodiscard]] double at(std::uint64_t index) const { return values_.at(slot_of(index)).real(); }

 private:
  [[nodiscard]] std::uint64_t slot_of(std::uint64_t index) const {
    return sample_ ? std::ranges::lower_bound(*sample_, index) - sample_->begin() : index;
  }

  std::optional<std::vector<std::uint64_t>> sample_;
  HostArray values_;
};

// With u the accumulator's unit roundoff and S = |a| x |b|, a truncating adder loses under 2u S
// at each of k steps and the reference under u S; 4u leaves room for second-order terms. tf32
// drops under 2^-10 of each operand, and underflow loses at most one least normal value a step.
Expectation::Excess error_bound(const MatmulCheck& check, Dtype output,
                                std::shared_ptr<const Accumulators> values,
                                std::shared_ptr<const Accumulators> magnitudes) {
  const bool wide = check.dtype == Dtype::f64;
  const auto steps = static_cast<double>(check.k + 1);
  const double relative =
      (4 * steps * (wide ? 0x1p-53 : 0x1p-24)) + (check.dtype == Dtype::tf32 ? 0x1.004p-9 : 0);
  const double underflow = steps * (wide ? 0x1p-1022 : 0x1p-126);
  return [=, values = std::move(values), magnitudes = std::move(magnitudes)](
             std::uint64_t index, const Number& got, const Number& want) -> double {
    const double centre = values->at(index);
    if (!std::isfinite(centre) || std::isnan(got.real())) return excess_over({}, got, want);
    const double radius = (relative * magnitudes->at(index)) + underflow;
    // Rounding is monotonic, so rounding both ends allows for the output's rounding and overflow.
    const bool inside = visit_dtype(output, [&]<class T>(T) {
      const auto rounded = [](double end) {
        return to_double(to_element<T>(Number(end)).value_or(T{}));
      };
      return rounded(centre - radius) <= got.real() && got.real() <= rounded(centre + radius);
    });
    return inside ? 0 : std::max(std::abs(got.real() - centre) / radius, std::nextafter(1.0, 2.0));
  };
}

// The row of the one 1 in a column of b. It starts at the last row, where edge tiles go wrong.
std::uint64_t hot_row(std::uint64_t column, std::uint64_t k) {
  constexpr std::uint64_t prime = 2147483647;
  return k - 1 - (column * prime % k);
}

class OneHotColumns : public Source {
 public:
  explicit OneHotColumns(const MatmulCheck& check) : check_(check) {}

  void read(std::uint64_t first, Bytes into) const override {
    const std::size_t size = size_of(check_.dtype);
    const std::uint64_t one = element_bits(check_.dtype, Number(1));
    std::ranges::fill(into, std::byte{0});
    for (std::uint64_t offset = 0, i = first; offset < into.size(); offset += size, ++i) {
      if (i / check_.n == hot_row(i % check_.n, check_.k)) std::memcpy(&into[offset], &one, size);
    }
  }

 private:
  MatmulCheck check_;
};

// a x one-hot b picks columns of a.
class PickedColumns : public Source {
 public:
  PickedColumns(const MatmulCheck& check, SharedArray a) : check_(check), a_(std::move(a)) {}

  void read(std::uint64_t first, Bytes into) const override {
    const std::size_t size = size_of(check_.dtype);
    for (std::uint64_t offset = 0, i = first; offset < into.size(); offset += size, ++i) {
      a_->read((i / check_.n * check_.k) + hot_row(i % check_.n, check_.k),
               into.subspan(offset, size));
    }
  }

 private:
  MatmulCheck check_;
  SharedArray a_;
};

}  // namespace

std::uint64_t MatmulCheck::reference_bytes(bool sampled) const {
  return sampled ? 0 : element_count({m, n, size_of(accumulator_dtype(dtype)), bounded ? 2U : 1U});
}

Expectations MatmulCheck::expectations(const CheckRequest& request) const {
  const Buffer& c = request.buffers[2];
  const ProductOperands product{stored_as(dtype),
                                request.inputs[0]->bytes().data(),
                                request.inputs[1]->bytes().data(),
                                m,
                                n,
                                k};
  Expectation expectation = as_requested({}, request, c);
  const auto values = std::make_shared<Accumulators>(product, Operands::values, expectation.sample);
  expectation.fill = expect_source(converted(values, accumulator_dtype(dtype), c.dtype)).fill;
  expectation.random_access = !expectation.sample;
  if (bounded && !request.tolerance) {
    expectation.excess = error_bound(
        *this, c.dtype, values,
        std::make_shared<Accumulators>(product, Operands::magnitudes, expectation.sample));
  }
  return {{}, {}, expectation};
}

std::vector<Probe> MatmulCheck::probes(std::uint64_t seed) const {
  if (!bounded || m == 0 || n == 0 || k == 0) return {};
  const Dtype storage = stored_as(dtype);
  const auto drawn = [&](std::string_view name, Dtype as, int low, int high) {
    return converted(uniform_source(as, seeded_bits(seed, name), Number(low), Number(high)), as,
                     storage);
  };
  // A tolerance of zero asks for equal values, and lets the sign of a zero go.
  const auto exactly = [](CheckRequest request) {
    request.tolerance = Tolerance{};
    return request;
  };
  const Probe ternary{
      "values from {-1, 0, 1}",
      {drawn("(probe a)", Dtype::i32, -1, 2), drawn("(probe b)", Dtype::i32, -1, 2)},
      [=, *this](const CheckRequest& request) { return expectations(exactly(request)); }};
  // Values in [1, 2) use every mantissa bit, and tf32 has as many as f16.
  const Probe one_hot{
      "a random a times a one-hot b",
      {drawn("(probe a)", dtype == Dtype::tf32 ? Dtype::f16 : dtype, 1, 2),
       std::make_shared<OneHotColumns>(*this)},
      [=, *this](const CheckRequest& request) -> Expectations {
        const Buffer& c = request.buffers[2];
        const auto picked = std::make_shared<PickedColumns>(*this, request.inputs[0]);
        return {
            {},
            {},
            as_requested(expect_source(converted(picked, storage, c.dtype)), exactly(request), c)};
      }};
  return {ternary, one_hot};
}

}  // namespace gridrun
