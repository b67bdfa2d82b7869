#include "reference/matmul.hpp"

#include <algorithm>

#include "array/convert.hpp"
#include "array/generators.hpp"
#include "base/parallel.hpp"
#include "numeric/cpu_product.hpp"
#include "reference/arithmetic.hpp"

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
Expected::ErrorRatio error_bound(const MatmulCheck& check, Dtype output,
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
    if (!std::isfinite(centre) || std::isnan(got.real())) return error_ratio(got, want, 0);
    const double radius = (relative * magnitudes->at(index)) + underflow;
    // Rounding is monotonic, so rounding the end allows for the output's rounding and overflow.
    const double end = visit_dtype(output, [&]<class T>(T) {
      const double exact_end = got.real() < want.real() ? centre - radius : centre + radius;
      return to_double(to_element<T>(Number(exact_end)).value_or(T{}));
    });
    if (got.real() == want.real()) return 0;
    if (got.real() < want.real() ? got.real() < end : got.real() > end) {
      return std::max(std::abs(got.real() - centre) / radius, std::nextafter(1.0, 2.0));
    }
    // Near overflow the distances are infinite.
    return std::fmin((got.real() - want.real()) / (end - want.real()), 1);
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

class OneHotReference : public Reference {
 public:
  explicit OneHotReference(const MatmulCheck& check) : check_(check) {}

  [[nodiscard]] std::string name() const override { return "matmul"; }
  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer>, const Coverage&) const override {
    return {};
  }
  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const auto picked = std::make_shared<PickedColumns>(check_, request.inputs.held[0]);
    return {
        {},
        {},
        expect_bits(converted(picked, stored_as(check_.dtype), request.inputs.buffers[2].dtype))};
  }

 private:
  MatmulCheck check_;
};

class MatmulReference : public Reference {
 public:
  explicit MatmulReference(const MatmulCheck& check) : check_(check) {}

  [[nodiscard]] std::string name() const override { return "matmul"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer>,
                                     const Coverage& coverage) const override {
    if (coverage.sample_seed) return {};
    return {element_count(
        {check_.m, check_.n, size_of(accumulator_dtype(check_.dtype)), check_.bounded ? 2U : 1U})};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const auto& [buffers, held] = request.inputs;
    const Buffer& c = buffers[2];
    const ProductOperands product{stored_as(check_.dtype),
                                  held[0]->bytes().data(),
                                  held[1]->bytes().data(),
                                  check_.m,
                                  check_.n,
                                  check_.k};
    const auto sample = request.coverage.positions(c.shape);
    const auto values = std::make_shared<Accumulators>(product, Operands::values, sample);
    Expected expected = expect_bits(converted(values, accumulator_dtype(check_.dtype), c.dtype));
    expected.random_access = !sample;
    if (check_.bounded && !request.has_tolerance) {
      expected.rule = Rule::bound;
      expected.error_ratio =
          error_bound(check_, c.dtype, values,
                      std::make_shared<Accumulators>(product, Operands::magnitudes, sample));
    }
    return {{}, {}, expected};
  }

  // The bound grows with k and can hide a lost term or lost bits. These cannot.
  [[nodiscard]] std::vector<ExactTest> exact_tests(std::uint64_t seed, Device&) const override {
    const auto& [dtype, m, n, k, bounded] = check_;
    if (!bounded || m == 0 || n == 0 || k == 0) return {};
    const auto drawn = [&](std::string_view name, Dtype as, int low, int high) {
      return converted(uniform_source(as, seeded_bits(seed, name), Number(low), Number(high)), as,
                       stored_as(check_.dtype));
    };
    // Values in [1, 2) use every mantissa bit, and tf32 has as many as f16.
    return {{"values from {-1, 0, 1}",
             {drawn("(probe a)", Dtype::i32, -1, 2), drawn("(probe b)", Dtype::i32, -1, 2)},
             matmul_reference(check_)},
            {"a random a times a one-hot b",
             {drawn("(probe a)", dtype == Dtype::tf32 ? Dtype::f16 : dtype, 1, 2),
              std::make_shared<OneHotColumns>(check_)},
             std::make_shared<OneHotReference>(check_)}};
  }

 private:
  MatmulCheck check_;
};

}  // namespace

SharedReference matmul_reference(const MatmulCheck& check) {
  return std::make_shared<MatmulReference>(check);
}

}  // namespace gridrun
