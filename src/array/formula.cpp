#include "array/formula.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

using BindingKind = Formula::Binding::Kind;

struct IndexOutside : BadInput {
  using BadInput::BadInput;
};

class FormulaVariables : public Variables {
 public:
  FormulaVariables(const Expression& expression, const std::vector<Formula::Binding>& bindings)
      : expression_(expression), bindings_(bindings) {}

  std::uint64_t index = 0;

  [[nodiscard]] Number value(std::size_t slot) const override {
    const Formula::Binding& binding = bindings_[slot];
    switch (binding.kind) {
      case BindingKind::constant: return binding.constant;
      case BindingKind::flat_index: return Number(index);
      case BindingKind::axis_index: return Number(index / binding.stride % binding.extent);
      case BindingKind::input: break;
    }
    return input_value(binding, binding.extent == 1 ? 0 : index);
  }

  // One index counts flat, whatever the input's shape.
  [[nodiscard]] Number element(std::size_t slot, std::span<const Int128> position) const override {
    const Formula::Binding& input = bindings_[slot];
    std::uint64_t flat = 0;
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      const Int128 extent = position.size() == 1 ? input.extent : input.shape[axis];
      if (position[axis] < 0 || position[axis] >= extent) {
        throw IndexOutside(fmt::format("{}[{}] is outside its shape {}", expression_.names()[slot],
                                       fmt::join(position, ", "), format_shape(input.shape)));
      }
      flat = (flat * extent) + static_cast<std::uint64_t>(position[axis]);
    }
    return input_value(input, flat);
  }

 private:
  // An input that is not there yet reads as NaN, which is no valid index.
  static Number input_value(const Formula::Binding& binding, std::uint64_t flat) {
    return binding.input ? binding.input->at(flat)
                         : Number(std::numeric_limits<double>::quiet_NaN());
  }

  const Expression& expression_;
  const std::vector<Formula::Binding>& bindings_;
};

struct FormulaSource : Source {
  std::shared_ptr<const Expression> expression;
  std::vector<Formula::Binding> bindings;
  Shape shape;
  Dtype dtype = Dtype::f32;
  Formula::Overflow overflow = Formula::Overflow::refuse;

  void read(std::uint64_t first, Bytes into) const override {
    FormulaVariables variables(*expression, bindings);
    variables.index = first;
    try {
      visit_dtype(dtype, [&]<class T>(T) {
        for (T& element : elements_of<T>(into)) {
          element = convert<T>(expression->evaluate(variables, integer_range_for(dtype)));
          ++variables.index;
        }
      });
    } catch (const BadInput& error) {
      throw BadInput(
          fmt::format("at element {}: {}", format_index(shape, variables.index), error.what()));
    }
  }

  template <class T>
  [[nodiscard]] T convert(const Number& number) const {
    if (const std::optional<T> element = to_element<T>(number)) return *element;
    const std::optional<Int128> whole = number.whole();
    if constexpr (std::is_same_v<T, Bool>) {
      if (whole && overflow == Formula::Overflow::wrap) return 1;  // as C and NumPy convert
    } else if constexpr (std::is_integral_v<T>) {
      if (whole && overflow == Formula::Overflow::wrap) return static_cast<T>(*whole);
    }
    throw BadInput(fmt::format("{} cannot hold {}{}", name_of(dtype), to_string(number),
                               whole ? "" : "; use // or ceil"));
  }
};

}  // namespace

Formula::Formula(std::shared_ptr<const Expression> expression, Shape shape, const Names& names)
    : expression_(std::move(expression)), shape_(std::move(shape)) {
  for (const std::string& name : expression_->names()) bindings_.push_back(bind(name, names));
  check_uses();
  if (!names.inputs.empty()) check_corners();
}

Formula::Binding Formula::bind(const std::string& name, const Names& names) const {
  if (name == "i") return {.kind = BindingKind::flat_index};
  if (const auto input = names.inputs.find(name); input != names.inputs.end()) {
    return {
        .kind = BindingKind::input, .extent = element_count(input->second), .shape = input->second};
  }
  if (const std::optional<Number> value = names.param(name)) {
    return {.kind = BindingKind::constant, .constant = *value};
  }
  if (name.size() == 2 && name[0] == 'i' && name[1] >= '0' && name[1] <= '9') {
    const auto axis = static_cast<std::size_t>(name[1] - '0');
    if (axis >= shape_.size()) {
      throw BadInput(fmt::format("'{}' names an axis that the shape {} lacks; i0 is the first",
                                 name, format_shape(shape_)));
    }
    const Shape later_axes(shape_.begin() + name[1] - '0' + 1, shape_.end());
    return {.kind = BindingKind::axis_index,
            .stride = element_count(later_axes),
            .extent = shape_[axis]};
  }
  std::vector<std::string_view> known = names.known_params;
  known.insert(known.end(), {"i", "i0"});
  for (const auto& [input, shape] : names.inputs) known.push_back(input);
  throw BadInput(fmt::format("unknown name '{}'{}", name, spelling_hint(name, known)));
}

void Formula::check_uses() const {
  for (const Expression::Term& term : expression_->terms()) {
    const bool indexed = term.op == Expression::Operator::element;
    if (!indexed && term.op != Expression::Operator::name) continue;
    const std::string& name = expression_->names()[term.slot];
    if (bindings_[term.slot].kind != BindingKind::input) {
      if (indexed) throw BadInput(fmt::format("'{}' is a number, and cannot be indexed", name));
      continue;
    }
    const Shape& shape = bindings_[term.slot].shape;
    if (indexed && term.operands.size() != 1 && term.operands.size() != shape.size()) {
      throw BadInput(fmt::format("'{}' has the shape {}: give one index for each axis, or one flat",
                                 name, format_shape(shape)));
    }
    if (!indexed && shape != shape_ && element_count(shape) != 1) {
      throw BadInput(fmt::format("'{0}' has the shape {1}, not {2}: index it, as in {0}[i0]", name,
                                 format_shape(shape), format_shape(shape_)));
    }
  }
}

// Finds the usual indexing mistakes before anything runs. A formula that branches may guard its
// indices by the data, so it is left until the data is there.
void Formula::check_corners() const {
  using enum Expression::Operator;
  const std::uint64_t count = element_count(shape_);
  const bool branches = std::ranges::any_of(expression_->terms(), [](const auto& term) {
    return term.op == choose || term.op == logical_and || term.op == logical_or || term.op == min ||
           term.op == max || (term.op >= less && term.op <= not_equal);
  });
  if (count == 0 || branches) return;
  const std::uint64_t columns = shape_.empty() ? 1 : shape_.back();
  FormulaVariables variables(*expression_, bindings_);
  for (const std::uint64_t corner : {std::uint64_t{0}, columns - 1, count - columns, count - 1}) {
    variables.index = corner;
    try {
      std::ignore = expression_->evaluate(variables);
    } catch (const IndexOutside& error) {
      throw BadInput(fmt::format("at element {}: {}", format_index(shape_, corner), error.what()));
    } catch (const BadInput&) {
      continue;  // may depend on the data
    }
  }
}

std::string Formula::key() const {
  std::string key = expression_->text() + format_shape(shape_);
  for (const Binding& binding : bindings_) {
    key += (binding.constant.is_integer() ? ",i" : ",f") + to_string(binding.constant);
  }
  return key;
}

SharedSource Formula::source(Dtype dtype, Overflow overflow,
                             const std::map<std::string, SharedArray>& inputs) const {
  auto source = std::make_shared<FormulaSource>();
  source->expression = expression_;
  source->bindings = bindings_;
  source->shape = shape_;
  source->dtype = dtype;
  source->overflow = overflow;
  for (std::size_t slot = 0; slot < bindings_.size(); ++slot) {
    if (bindings_[slot].kind != BindingKind::input) continue;
    source->bindings[slot].input = inputs.at(expression_->names()[slot]);
  }
  return source;
}

}  // namespace gridrun
