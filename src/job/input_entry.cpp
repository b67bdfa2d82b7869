#include "job/input_entry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/generators.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "job/file_keys.hpp"
#include "job/python_reader.hpp"

namespace gridrun {
namespace {

Shape shape_of_values(const Node& values) {
  if (!values.is_list()) wrong_kind(values, "values", "a list, such as [[1, 2], [3, 4]]");
  Shape shape;
  for (const Node* level = &values; level && level->is_list();) {
    shape.push_back(level->items.size());
    level = level->items.empty() ? nullptr : level->items[0].get();
  }
  if (shape.size() > max_axes) {
    throw JobError(values,
                   fmt::format("values has {} axes; the limit is {}", shape.size(), max_axes));
  }
  return shape;
}

void flatten_values(const Node& node, std::span<const std::uint64_t> shape,
                    std::vector<const Node*>& leaves) {
  if (shape.empty()) {
    leaves.push_back(&node);
    return;
  }
  if (!node.is_list() || node.items.size() != shape[0]) {
    throw JobError(
        node,
        fmt::format("values is ragged: this should be a list of {}, like the first", shape[0]));
  }
  for (const NodePtr& item : node.items) flatten_values(*item, shape.subspan(1), leaves);
}

Number read_element(Params& params, const Node& node, std::string_view what, Dtype dtype) {
  if (dtype == Dtype::boolean && (is_word(node, "true") || is_word(node, "false"))) {
    return Number(is_word(node, "true"));
  }
  return params.number(node, what, integer_range_for(dtype));
}

SharedSource listed_source(Params& params, const Node& values, Dtype dtype, const Shape& shape) {
  if (const Shape own = shape_of_values(values); own != shape) {
    throw JobError(values, fmt::format("values has the shape {}, but the job needs {}",
                                       format_shape(own), format_shape(shape)));
  }
  std::vector<const Node*> leaves;
  flatten_values(values, shape, leaves);
  auto array = std::make_shared<HostArray>(dtype, shape);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const std::uint64_t bits = located(*leaves[i], [&] {
      return element_bits(dtype, read_element(params, *leaves[i], "a value", dtype));
    });
    std::memcpy(&array->bytes()[i * size_of(dtype)], &bits, size_of(dtype));
  }
  return array;
}

// Reads the array, so that a value that overflows or does not fit is refused before anything runs.
// Of a huge one it reads blocks spread evenly from the first to the last.
void try_values(const Source& source, Dtype dtype, std::uint64_t count, std::uint64_t most_blocks) {
  constexpr std::uint64_t block = 4096;
  const std::uint64_t blocks = ceil_div(count, block);
  const std::uint64_t tried = std::min(blocks, most_blocks);
  parallel_for(tried, [&](std::uint64_t index, unsigned) {
    const std::uint64_t first =
        Int128{blocks - 1} * index / std::max<std::uint64_t>(tried - 1, 1) * block;
    std::array<std::uint64_t, block> elements;
    source.read(first, std::as_writable_bytes(std::span(elements))
                           .first(std::min(block, count - first) * size_of(dtype)));
  });
}

bool has_computed_divisor(const Expression& expression) {
  using enum Expression::Operator;
  return std::ranges::any_of(expression.terms(), [&](const Expression::Term& term) {
    return (term.op == floor_divide || term.op == modulo) &&
           !expression.terms()[term.operands[1]].operands.empty();
  });
}

SharedSource formula_source(CaseReader& reader, const Node& node, Dtype dtype, const Shape& shape) {
  const auto& expression = as_expression(node, "formula");
  if (expression->calls_libm()) {
    throw BadInput(
        "an input cannot use exp, log, tanh, sin, cos or erf: their last bit differs between "
        "machines");
  }
  const Formula formula(expression, shape, reader.params.formula_names());
  SharedSource source = formula.source(dtype, Formula::Overflow::refuse);
  if (reader.thorough && reader.inputs.is_new(formula.key() + std::string(name_of(dtype)))) {
    // Otherwise only an overflow can fail, which the ends usually show.
    const bool may_fail_anywhere = is_integer(dtype) || has_computed_divisor(*expression);
    try_values(*source, dtype, element_count(shape), may_fail_anywhere ? 4096 : 16);
  }
  return source;
}

std::pair<Number, Number> read_pair(Params& params, const Node& node, std::string_view what,
                                    std::string_view form) {
  if (!node.is_list() || node.items.size() != 2) {
    throw JobError(node, fmt::format("{} takes a list of two numbers, {}", what, form));
  }
  return {params.number(*node.items[0], what, IntegerRange::up_to_2_64),
          params.number(*node.items[1], what, IntegerRange::up_to_2_64)};
}

}  // namespace

InputEntry::InputEntry(CaseReader& reader, std::string_view name, const Node* node, Words keys)
    : name_(name), node_(node) {
  if (!node) return;
  if (!node->is_map()) {
    wrong_kind(*node, fmt::format("the input '{}'", name),
               "a source, such as {uniform: [0, 1]} or {file: a.npy}");
  }
  check_keys(*node, "an input", keys, reader.diagnostics);
  for (const auto& [key, value] : node->entries) {
    if (key->text == "cast") cast_ = as_flag(*value, "cast");
    if (std::ranges::count(source_keys(), key->text) == 0) continue;
    if (value_) {
      throw JobError(*key, fmt::format("the input '{}' has two sources, '{}' and '{}'", name, kind_,
                                       key->text));
    }
    kind_ = key->text;
    value_ = value.get();
  }
  from_python_ = is_python_entry(*node);
  if (const Node* const function = node->find("function");
      function && (!from_python_ || kind_ != "file")) {
    throw JobError(*function, "'function' goes with a 'file' that ends in .py");
  }
  if (kind_ == "file" && !from_python_) {
    file_ = open_entry_file(reader, *node);
    return;
  }
  check_no_file_keys(*node);
  if (from_python_) file_ = read_python_input(reader, *node, name);
}

std::optional<Dtype> InputEntry::own_dtype() const {
  const std::optional<Dtype> stated = file_ && !from_python_ ? file_->dtype() : std::nullopt;
  // 0.1.0 read the dtypes after u8 only by a cast, and such a job is f32 unless it says otherwise.
  return cast_ && stated > Dtype::u8 ? std::nullopt : stated;
}

std::optional<Shape> InputEntry::own_shape(Dtype dtype, bool matrix) const {
  if (file_) return located(*value_, [&] { return file_->shape(dtype, matrix); });
  if (kind_ == "values") return shape_of_values(*value_);
  return std::nullopt;
}

SharedSource InputEntry::source(CaseReader& reader, Dtype dtype, const Shape* shape) const {
  Params& params = reader.params;
  const Philox bits = seeded_bits(reader.spec.seed, name_);
  if (!value_) return default_source(dtype, bits);
  return located(*value_, [&]() -> SharedSource {
    if (kind_ == "uniform") {
      const auto [low, high] = read_pair(params, *value_, kind_, "[lo, hi]");
      return uniform_source(dtype, bits, low, high);
    }
    if (kind_ == "normal") {
      const auto [mean, deviation] = read_pair(params, *value_, kind_, "[mean, sd]");
      return normal_source(dtype, bits, mean.real(), deviation.real());
    }
    if (kind_ == "constant")
      return constant_source(dtype, read_element(params, *value_, kind_, dtype));
    if (!shape) return nullptr;
    if (kind_ == "values") return listed_source(params, *value_, dtype, *shape);
    if (kind_ == "formula") return formula_source(reader, *value_, dtype, *shape);
    if (from_python_ && file_->shape(dtype, false) != *shape) {
      throw BadInput(fmt::format("Python made the shape {}, but the job needs {}",
                                 format_shape(file_->shape(dtype, false)), format_shape(*shape)));
    }
    return file_->source(dtype, *shape, cast_ || from_python_);
  });
}

void InputEntry::add_to_case(CaseReader& reader, Dtype dtype, const Shape* shape) const {
  Buffer buffer{std::string(name_), dtype, shape ? *shape : Shape()};
  buffer.is_from_file = file_ != nullptr;
  reader.diagnostics.attempt([&] { buffer.source = source(reader, dtype, shape); });
  if (const Node* const save = node_ ? node_->find("save") : nullptr) {
    reader.diagnostics.attempt([&] { buffer.input_file = read_file_name(reader, *save); });
  }
  reader.spec.buffers.push_back(std::move(buffer));
}

Dtype job_dtype(const CaseReader& reader, std::span<const InputEntry> entries) {
  if (const Node* const node = reader.job.find("dtype")) return read_dtype(*node);
  for (const bool cast : {false, true}) {
    for (const InputEntry& entry : entries) {
      const std::optional<Dtype> dtype = entry.own_dtype();
      if (dtype && entry.casts() == cast) return *dtype;
    }
  }
  return Dtype::f32;
}

}  // namespace gridrun
