#include "job/kernel_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "case/geometry.hpp"

namespace gridrun {
namespace {

// An H100's, for where there is no GPU to ask.
constexpr int default_sm_count = 132;

// One size of a grid.
class GridAxis : public Variables {
 public:
  // `block` is the block's size along the same axis.
  GridAxis(Params& params, const Node& node, std::uint64_t block)
      : expression_(as_expression(node, "grid")) {
    for (const std::string& name : expression_->names()) {
      const bool is_ours = !params.has(name) && (name == "block" || name == "sm_count");
      if (is_ours && name == "sm_count") sm_count_slot_ = values_.size();
      values_.push_back(is_ours ? Number(Int128{block})
                                : params.number(*make_scalar(name, node.position), "grid"));
    }
  }

  [[nodiscard]] bool uses_sm_count() const { return sm_count_slot_.has_value(); }
  [[nodiscard]] Number value(std::size_t slot) const override { return values_[slot]; }

  [[nodiscard]] std::uint64_t size(int sm_count) const {
    GridAxis on_device = *this;
    if (sm_count_slot_) on_device.values_[*sm_count_slot_] = Number(sm_count);
    const Number blocks = expression_->evaluate(on_device, IntegerRange::i64);
    const Int128 whole = blocks.whole().value_or(-1);
    if (whole >= 0) return static_cast<std::uint64_t>(std::min<Int128>(whole, INT64_MAX));
    throw BadInput(
        fmt::format("grid must be a whole number from 1 up, and '{}' is {}; use // or ceil",
                    expression_->text(), to_string(blocks)));
  }

 private:
  std::shared_ptr<const Expression> expression_;
  std::vector<Number> values_;
  std::optional<std::size_t> sm_count_slot_;
};

bool uses_launch_names(const Params& params, const Node& grid) {
  const std::vector<const Node*> axes = as_items(grid, "grid");
  return axes.size() <= 3 && std::ranges::any_of(axes, [&](const Node* axis) {
           return std::ranges::any_of(as_expression(*axis, "grid")->names(), [&](auto& name) {
             return (name == "block" || name == "sm_count") && !params.has(name);
           });
         });
}

}  // namespace

std::function<Dim3(int)> read_kernel_launch(CaseReader& reader, const Node& launch,
                                            const Shape* output,
                                            std::optional<LaunchShape>& shape) {
  const Node* const grid = launch.find("grid");
  if (!grid || !uses_launch_names(reader.params, *grid)) {
    shape = read_launch(reader, launch, output);
    return {};
  }
  Node without_grid = launch;
  without_grid.erase("grid");
  shape = read_launch(reader, without_grid, nullptr);
  if (!shape) return {};
  const std::array block = {shape->block.x, shape->block.y, shape->block.z};
  std::vector<GridAxis> axes;
  for (const Node* const axis : as_items(*grid, "grid")) {
    axes.emplace_back(reader.params, *axis, block.at(axes.size()));
  }
  const bool is_launched = output == nullptr || element_count(*output) > 0;
  auto grid_for = [axes, is_launched](int sm_count) {
    const auto size = [&](std::size_t i) { return i < axes.size() ? axes[i].size(sm_count) : 1; };
    const Dim3 blocks{size(0), size(1), size(2)};
    if (is_launched) require_legal_grid(blocks);
    return blocks;
  };
  reader.check_launchable(*grid, [&] { shape->grid = grid_for(default_sm_count); });
  if (std::ranges::none_of(axes, &GridAxis::uses_sm_count)) return {};
  return grid_for;
}

}  // namespace gridrun
