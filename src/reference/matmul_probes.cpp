#include "reference/matmul_probes.hpp"

#include <algorithm>

#include "array/convert.hpp"
#include "array/generators.hpp"

namespace gridrun {
namespace {

// The row of the one 1 in a column of b. It starts at the last row, where edge tiles go wrong.
std::uint64_t hot_row(std::uint64_t column, std::uint64_t k) {
  constexpr std::uint64_t prime = 2147483647;
  return k - 1 - (column * prime % k);
}

class OneHotColumns : public Source {
 public:
  explicit OneHotColumns(MatmulCheck check) : check_(std::move(check)) {}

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
  PickedColumns(MatmulCheck check, SharedArray a) : check_(std::move(check)), a_(std::move(a)) {}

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
  explicit OneHotReference(MatmulCheck check) : check_(std::move(check)) {}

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

}  // namespace

std::vector<ExactTest> matmul_probes(const MatmulCheck& check, std::uint64_t seed) {
  if (check.m == 0 || check.n == 0 || check.k == 0) return {};
  const Dtype storage = stored_as(check.dtype);
  const auto drawn = [&](std::string_view name, Dtype as, int low, int high) {
    return converted(uniform_source(as, seeded_bits(seed, name), Number(low), Number(high)), as,
                     storage);
  };
  // Values in [1, 2) use every mantissa bit. The modes keep at least as many as f16 has.
  return {{"values from {-1, 0, 1}",
           {drawn("(probe a)", Dtype::i32, -1, 2), drawn("(probe b)", Dtype::i32, -1, 2)},
           matmul_reference({check.dtype, check.m, check.n, check.k})},
          {"a random a times a one-hot b",
           {drawn("(probe a)", check.dtype == storage ? storage : Dtype::f16, 1, 2),
            std::make_shared<OneHotColumns>(check)},
           std::make_shared<OneHotReference>(check)}};
}

}  // namespace gridrun
