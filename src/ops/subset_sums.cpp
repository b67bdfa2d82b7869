#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "ops/builtin.hpp"
#include "ops/dispatch.hpp"
#include "reference/arithmetic.hpp"

namespace gridrun {
namespace {

constexpr unsigned max_items = 32;

// Counting up changes a subset only from its lowest set bit down, and the low bits are the last
// items. So the sums over the earlier items carry over, and each subset costs one addition.
template <class T>
void subset_sums_reference(std::span<const T> items, std::uint64_t first, std::span<T> totals) {
  const std::size_t n = items.size();
  std::array<Computed<T>, max_items + 1> before{};  // before[j]: the sum over the items below j
  std::size_t first_changed = 0;
  for (std::uint64_t subset = first; T& total : totals) {
    for (std::size_t j = first_changed; j < n; ++j) {
      const bool taken = (subset & (std::uint64_t{1} << (n - 1 - j))) != 0;
      before[j + 1] = taken ? before[j] + computed(items[j]) : before[j];
    }
    total = stored<T>(before[n]);
    first_changed = n - 1 - std::countr_zero(++subset);
  }
}

class SubsetSumsReference : public Reference {
 public:
  [[nodiscard]] std::string name() const override { return "subset_sums"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer>, const Coverage&) const override {
    return {};
  }

  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    std::vector<Expected> all(4);
    for (std::size_t input = 0; input < 2; ++input) {
      const auto fill = [items = request.inputs.held[input]](
                            std::uint64_t first, std::span<const ConstBytes>, Bytes want) {
        visit_among<Dtype::f32, Dtype::f64, Dtype::i32, Dtype::i64>(
            items->dtype(), [&]<class T>(T) {
              subset_sums_reference(elements_of<T>(items->bytes()), first, elements_of<T>(want));
            });
      };
      all[input + 2] = {.fill = fill, .random_access = true};
    }
    return all;
  }
};

Program subset_sums_program(const OpSizes& op) {
  const auto arguments_for = [dtype = op.dtype, items = static_cast<unsigned>(op.sizes[0])](
                                 const BufferPointers& pointers) {
    return SubsetSumsArguments{.dtype = dtype,
                               .weights = pointers.buffers[0],
                               .profits = pointers.buffers[1],
                               .total_weight = pointers.buffers[2],
                               .total_profit = pointers.buffers[3],
                               .items = items};
  };
  return {.code = builtin_kernel({std::uint64_t{1} << op.sizes[0]}, op.launch, arguments_for)};
}

}  // namespace

BuiltinOp subset_sums_op() {
  return {.name = "subset_sums",
          .summary = "the total weight and profit of each of the 2^n subsets of n items",
          .inputs = {"weights", "profits"},
          .outputs = {"total_weight", "total_profit"},
          .dtypes = {Dtype::f32, Dtype::f64, Dtype::i32, Dtype::i64},
          .size_names = {"n"},
          .buffer_shapes = [](const Shape& sizes) -> std::vector<Shape> {
            if (sizes[0] > max_items) {
              throw BadInput(
                  fmt::format("subset_sums has a limit of {} items, not {}", max_items, sizes[0]));
            }
            const Shape totals = {std::uint64_t{1} << sizes[0]};
            return {sizes, sizes, totals, totals};
          },
          .input_axes = {{0}, {0}},
          .program = subset_sums_program,
          .reference = [](const OpSizes&) -> SharedReference {
            return std::make_shared<SubsetSumsReference>();
          }};
}

}  // namespace gridrun
