#include "reference/matmul.hpp"

#include <algorithm>

#include "array/convert.hpp"
#include "base/host.hpp"
#include "reference/matmul_probes.hpp"

namespace gridrun {
namespace {

using SampledIndices = std::optional<std::vector<std::uint64_t>>;

// The product's sums at every index, or at the sampled ones.
class Accumulators : public Source {
 public:
  Accumulators(const ProductOperands& product, const Summation& summation, SampledIndices sample)
      : sample_(std::move(sample)),
        values_(accumulator_dtype(product.dtype),
                {sample_ ? sample_->size() : product.m * product.n}) {
    if (sample_) {
      sum_products_at(product, summation, *sample_, values_.bytes().data());
    } else {
      sum_products(product, summation, values_.bytes().data());
    }
  }

  void read(std::uint64_t first, Bytes into) const override { values_.read(slot_of(first), into); }
  [[nodiscard]] double at(std::uint64_t index) const { return values_.at(slot_of(index)).real(); }

 private:
  [[nodiscard]] std::uint64_t slot_of(std::uint64_t index) const {
    return sample_ ? std::ranges::lower_bound(*sample_, index) - sample_->begin() : index;
  }

  SampledIndices sample_;
  HostArray values_;
};

using SharedAccumulators = std::shared_ptr<const Accumulators>;

Expected::Fill with_raw_nans(Expected::Fill fill, Dtype output) {
  return [=, fill = std::move(fill)](std::uint64_t first, std::span<const ConstBytes> inputs,
                                     Bytes want) {
    fill(first, inputs, want);
    visit_among<Dtype::f32, Dtype::f16, Dtype::bf16>(output, [&]<class T>(T) {
      const BitsOf<T> quiet = bits_of(round_to<T>(NAN));
      std::ranges::replace(elements_of<BitsOf<T>>(want), quiet,
                           static_cast<BitsOf<T>>(std::numeric_limits<BitsOf<T>>::max() / 2));
    });
  };
}

// With u the accumulator's unit roundoff and S = |a| x |b|, a truncating adder loses under 2u S
// at each of k steps and the reference under u S; 4u leaves room for second-order terms. The modes
// drop low bits of each operand, and underflow loses at most one least normal value a step.
struct ErrorBound {
  double unit_roundoff = 0x1p-24;
  double dropped = 0;
  double least_normal = 0x1p-126;

  static ErrorBound of(Dtype dtype) {
    switch (dtype) {
      case Dtype::f64: return {0x1p-53, 0, 0x1p-1022};
      case Dtype::tf32: return {.dropped = 0x1.004p-9};
      case Dtype::f16x3: return {.dropped = 0x1p-20};
      case Dtype::f8e4m3:
      case Dtype::f8e5m2: return {.unit_roundoff = 0x1p-14};  // tensor cores keep 13 bits
      default: return {};
    }
  }

  [[nodiscard]] double radius(std::uint64_t k, double magnitudes) const {
    const auto steps = static_cast<double>(k + 1);
    return (((4 * steps * unit_roundoff) + dropped) * magnitudes) + (steps * least_normal);
  }
};

double ratio_to_bound(Dtype output, double centre, double radius, double got) {
  // Rounding is monotonic, so rounding the end allows for the output's rounding and overflow.
  const auto rounded = [&](double value) {
    return visit_dtype(
        output, [&]<class T>(T) { return to_double(to_element<T>(Number(value)).value_or(T{})); });
  };
  const double want = rounded(centre);
  if (!std::isfinite(centre) || std::isnan(got)) return error_ratio(Number(got), Number(want), 0);
  if (got == want) return 0;
  const double end = rounded(got < want ? centre - radius : centre + radius);
  if (got < want ? got < end : got > end) {
    return std::max(std::abs(got - centre) / radius, std::nextafter(1.0, 2.0));
  }
  // Near overflow the distances are infinite.
  return std::fmin((got - want) / (end - want), 1);
}

Expected::ErrorRatio error_bound(const MatmulCheck& check, Dtype output, SharedAccumulators values,
                                 SharedAccumulators magnitudes) {
  return [bound = ErrorBound::of(check.dtype), k = check.k, output, values = std::move(values),
          magnitudes = std::move(magnitudes)](std::uint64_t index, const Number& got,
                                              const Number& want) {
    const double ratio = ratio_to_bound(output, values->at(index),
                                        bound.radius(k, magnitudes->at(index)), got.real());
    // A ratio of 0 says that `got` is `want`, which may be a model's value and not the centre.
    return ratio == 0 && error_ratio(got, want, 0) != 0 ? std::numeric_limits<double>::min()
                                                        : ratio;
  };
}

class MatmulReference : public Reference {
 public:
  explicit MatmulReference(MatmulCheck check) : check_(std::move(check)) {}

  [[nodiscard]] std::string name() const override { return "matmul"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer>,
                                     const Coverage& coverage) const override {
    if (coverage.sample_seed) return {};
    // The device is not known yet: either the bound takes two products, or a model takes one.
    const Summation summation{check_.order ? &tensor::hopper : nullptr, 0, check_.splits};
    return {saturating_add(saturating_multiply(product_bytes(), check_.order ? 2 : 1),
                           working_bytes(operands_of({}, {}), summation))};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const Buffer& c = request.inputs.buffers[2];
    const ProductOperands product =
        operands_of(request.inputs.held[0]->bytes(), request.inputs.held[1]->bytes());
    const SampledIndices sample = request.coverage.positions(c.shape);
    const auto sums = [&](Summation summation) {
      summation.splits = check_.splits;
      return std::make_shared<const Accumulators>(product, summation, sample);
    };
    const MatmulOrder order = order_under(request);
    const bool modelled =
        order.chip != nullptr && (order.chip->proved || sample || has_room_for_model());
    const SharedAccumulators wanted = modelled ? sums({order.chip, order.chain_length}) : sums({});

    Expected expected = expect_bits(converted(wanted, accumulator_dtype(check_.dtype), c.dtype));
    expected.random_access = !sample;
    if (modelled) expected.model = order.chip->name;
    if (modelled && check_.tile) expected.tile = std::bind_front(check_.tile, request.device());
    if (order.stores_raw_nans) expected.fill = with_raw_nans(std::move(expected.fill), c.dtype);
    if (!is_exact(order) && !request.has_tolerance) {
      expected.rule = Rule::bound;
      expected.error_ratio =
          error_bound(check_, c.dtype, modelled ? sums({}) : wanted, sums({.magnitudes = true}));
    }
    return {{}, {}, expected};
  }

  [[nodiscard]] std::vector<ExactTest> exact_tests(std::uint64_t seed,
                                                   const CheckTerms& terms) const override {
    return is_exact(order_under(terms)) ? std::vector<ExactTest>() : matmul_probes(check_, seed);
  }

 private:
  static bool is_exact(const MatmulOrder& order) {
    return order.chip ? order.chip->proved : order.follows_chain;
  }

  [[nodiscard]] MatmulOrder order_under(const CheckTerms& terms) const {
    if (!check_.order) return {.follows_chain = true};
    // A tolerance is measured from the fma chain, and the first rules had no models.
    if (terms.has_tolerance || terms.rules < 2) return {};
    return check_.order(terms.device());
  }

  [[nodiscard]] ProductOperands operands_of(ConstBytes a, ConstBytes b) const {
    return {check_.dtype, a.data(), b.data(), check_.m, check_.n, check_.k};
  }

  [[nodiscard]] std::uint64_t product_bytes() const {
    return element_count({check_.m, check_.n, size_of(accumulator_dtype(check_.dtype))});
  }

  // An unproved model decides nothing, so it must not cost a case its memory.
  [[nodiscard]] bool has_room_for_model() const {
    return product_bytes() < available_host_memory() / 4;
  }

  MatmulCheck check_;
};

}  // namespace

SharedReference matmul_reference(const MatmulCheck& check) {
  return std::make_shared<MatmulReference>(check);
}

}  // namespace gridrun
