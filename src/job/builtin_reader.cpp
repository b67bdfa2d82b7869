#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/hardware_test_reader.hpp"
#include "job/input_entry.hpp"

namespace gridrun {
namespace {

const Node* entry_of(const CaseReader& reader, std::string_view section, std::string_view name) {
  const Node* const map = reader.job.find(section);
  return map ? map->find(name) : nullptr;
}

Shape read_sizes(CaseReader& reader, const BuiltinOp& op, std::span<const InputEntry> entries,
                 Dtype dtype) {
  const Node* const shape = reader.job.find("shape");
  if (shape && op.size_names.empty()) return reader.params.shape(*shape, "shape");
  std::vector<std::optional<std::uint64_t>> sizes(op.size_names.size());
  if (shape) sizes = read_named_sizes(reader, op, *shape);

  std::vector<std::optional<Shape>> input_shapes(entries.size());
  const bool complete =
      shape != nullptr && std::ranges::count(sizes, std::optional<std::uint64_t>()) == 0;
  for (std::size_t i = 0; i < entries.size() && !complete; ++i) {
    const bool matrix = !op.input_axes.empty() && op.input_axes[i].size() == 2;
    input_shapes[i] = entries[i].own_shape(dtype, matrix);
  }
  return complete_sizes(op, sizes, input_shapes, shape ? *shape : reader.job);
}

std::string joined_names(std::span<const Dtype> dtypes, std::string_view separator) {
  std::vector<std::string_view> names(dtypes.size());
  std::ranges::transform(dtypes, names.begin(), [](Dtype known) { return name_of(known); });
  return fmt::format("{}", fmt::join(names, separator));
}

Dtype read_output_dtype(const CaseReader& reader, const BuiltinOp& op, std::string_view name) {
  const std::vector<Dtype> allowed = op.outputs_for(reader.spec.dtype);
  const Node* const output = entry_of(reader, "outputs", name);
  const Node* const given = output && output->is_map() ? output->find("dtype") : nullptr;
  if (!given) return allowed.front();
  const Dtype dtype = stored_as(read_dtype(*given));
  if (std::ranges::count(allowed, dtype) > 0) return dtype;
  throw JobError(*given, fmt::format("{} in {} gives '{}' as {}, not as {}", op.name,
                                     name_of(reader.spec.dtype), name,
                                     joined_names(allowed, " or "), name_of(dtype)));
}

std::optional<std::uint64_t> read_split_k(CaseReader& reader) {
  if (reader.params.leaves_split_k_open()) return std::nullopt;
  if (!reader.params.find("split_k")) return 1;
  return reader.params.whole(*entry_of(reader, "params", "split_k"), "split_k", 1);
}

void add_builtin_output(CaseReader& reader, std::string_view name, Dtype dtype,
                        const Shape* shape) {
  Buffer buffer{std::string(name), dtype, shape ? *shape : Shape(), nullptr, true};
  OutputCheck check{.buffer = reader.spec.buffers.size(), .tolerance = reader.tolerance.figures};
  reader.diagnostics.attempt([&] {
    const Node* file = entry_of(reader, "outputs", name);
    if (file && file->is_map()) {
      check_keys(*file, "a built-in's output", builtin_keys_of(Section::output),
                 reader.diagnostics);
      file = file->find("file");
    }
    buffer.output_file = read_file_name(
        reader,
        file ? *file : Node{Node::Kind::scalar, reader.job.position, std::string(name) + ".npy"});
  });
  if (const Node* const expect = entry_of(reader, "expect", name)) {
    reader.diagnostics.attempt([&] {
      check_keys(*expect, "a built-in's expect", builtin_keys_of(Section::expectation),
                 reader.diagnostics);
      if (expect->entries.empty()) throw JobError(*expect, "this expects nothing; give a digest");
      if (const Node* const digest = expect->find("digest")) {
        check.pinned_digest = read_digest(*digest);
      }
    });
  }
  reader.spec.buffers.push_back(std::move(buffer));
  reader.spec.checks.push_back(std::move(check));
}

}  // namespace

const BuiltinOp& read_op(const Node& node) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all(builtin_ops().size());
    std::ranges::transform(builtin_ops(), all.begin(), &BuiltinOp::name);
    for (const HardwareOp& op : hardware_ops) all.push_back(op.name);
    return all;
  }();
  const std::size_t index = as_choice(node, "op", names);
  if (index < builtin_ops().size()) return builtin_ops()[index];
  throw JobError(node, fmt::format("{} computes nothing to compare with", names[index]));
}

OpSizes read_op_param(CaseReader& reader, const BuiltinOp& op, Dtype dtype, const Node& place) {
  if (std::ranges::count(op.dtypes, dtype) == 0) {
    const Node* const given = reader.job.find("dtype");
    throw JobError(given ? *given : place,
                   fmt::format("{} has no dtype {}; it takes {}", op.name, name_of(dtype),
                               joined_names(op.dtypes, ", ")));
  }
  OpSizes sizes{dtype};
  if (op.param.empty()) return sizes;
  const std::optional<Number> value = reader.params.find(op.param);
  if (!value) {
    throw JobError(place, fmt::format("{0} needs the param '{1}', as in params: {{{1}: 3}}",
                                      op.name, op.param));
  }
  sizes.value_bits =
      located(*entry_of(reader, "params", op.param), [&] { return element_bits(dtype, *value); });
  return sizes;
}

std::vector<std::optional<std::uint64_t>> read_named_sizes(CaseReader& reader, const BuiltinOp& op,
                                                           const Node& shape) {
  std::vector<std::optional<std::uint64_t>> sizes(op.size_names.size());
  if (shape.is_map()) {
    check_keys(shape, "shape", op.size_names, reader.diagnostics);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Node* const size = shape.find(op.size_names[i]);
      if (size) sizes[i] = reader.params.whole(*size, op.size_names[i]);
    }
  } else if (shape.is_scalar() || (sizes.size() == 1 && shape.items.size() == 1)) {
    std::ranges::fill(sizes, reader.params.shape(shape, "shape")[0]);
  } else {
    wrong_kind(shape, fmt::format("the shape of {}", op.name),
               fmt::format("one number or {{{}: ...}}", fmt::join(op.size_names, ": ..., ")));
  }
  return sizes;
}

Shape complete_sizes(const BuiltinOp& op, std::vector<std::optional<std::uint64_t>> sizes,
                     std::span<const std::optional<Shape>> input_shapes, const Node& place) {
  for (std::size_t input = 0; input < input_shapes.size(); ++input) {
    const std::optional<Shape>& shape = input_shapes[input];
    if (!shape) continue;
    if (op.size_names.empty()) return *shape;
    const std::vector<std::size_t>& axes = op.input_axes[input];
    for (std::size_t axis = 0; axis < axes.size() && axes.size() == shape->size(); ++axis) {
      if (!sizes[axes[axis]]) sizes[axes[axis]] = (*shape)[axis];
    }
  }
  if (sizes.empty()) throw JobError(place, "this job needs a 'shape', or an input that has one");
  Shape complete;
  for (const std::optional<std::uint64_t>& size : sizes) {
    if (!size) {
      throw JobError(place,
                     fmt::format("{} needs the size '{}' in its 'shape', or an input that has it",
                                 op.name, op.size_names[complete.size()]));
    }
    complete.push_back(*size);
  }
  return complete;
}

void read_builtin_case(CaseReader& reader, const Node& op_node) {
  Diagnostics& diagnostics = reader.diagnostics;
  Case& spec = reader.spec;
  const std::size_t mistakes = diagnostics.count();
  const BuiltinOp* found = nullptr;
  if (!diagnostics.attempt([&] { found = &read_op(op_node); })) {
    reader.with_key("dtype", read_dtype);
    reader.with_key("launch", [&](const Node& node) { read_launch(reader, node, nullptr); });
    return;
  }
  const BuiltinOp& op = *found;
  for (const JobKey& row : all_keys()) {
    if (row.section != Section::job || row.use != KeyUse::own_kernel) continue;
    const std::string_view key = row.name;
    reader.with_key(key, [&](const Node& node) {
      throw JobError(node, fmt::format("'{}' is for a job with its own 'kernel'", key));
    });
  }
  reader.with_key("inputs",
                  [&](const Node& node) { check_keys(node, "inputs", op.inputs, diagnostics); });
  reader.with_key("outputs",
                  [&](const Node& node) { check_keys(node, "outputs", op.outputs, diagnostics); });
  reader.with_key("expect",
                  [&](const Node& node) { check_keys(node, "expect", op.outputs, diagnostics); });

  std::vector<InputEntry> entries;
  for (const std::string_view name : op.inputs) {
    diagnostics.attempt(
        [&] { entries.emplace_back(reader, name, entry_of(reader, "inputs", name)); });
  }
  const bool has_dtype = diagnostics.attempt([&] { spec.dtype = job_dtype(reader, entries); });
  const Dtype storage = stored_as(spec.dtype);
  OpSizes sizes;
  if (has_dtype) {
    diagnostics.attempt([&] { sizes = read_op_param(reader, op, spec.dtype, op_node); });
  }

  const Node* const shape = reader.job.find("shape");
  std::vector<Shape> shapes;
  if (entries.size() == op.inputs.size()) {
    diagnostics.attempt([&] {
      sizes.sizes = read_sizes(reader, op, entries, storage);
      shapes = located(shape ? *shape : reader.job, [&] { return op.buffer_shapes(sizes.sizes); });
    });
  }
  const auto shape_at = [&](std::size_t i) { return shapes.empty() ? nullptr : &shapes[i]; };
  for (std::size_t i = 0; i < entries.size() && has_dtype; ++i) {
    entries[i].add_to_case(reader, storage, shape_at(i));
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (has_dtype) {
      diagnostics.attempt(
          [&] { sizes.output_dtype = read_output_dtype(reader, op, op.outputs[i]); });
    }
    add_builtin_output(reader, op.outputs[i], sizes.output_dtype.value_or(storage),
                       shape_at(op.inputs.size() + i));
  }
  if (op.sums_over_k) diagnostics.attempt([&] { sizes.split_k = read_split_k(reader); });
  reader.with_key("launch", [&](const Node& node) {
    sizes.launch = read_launch(reader, node, shape_at(op.inputs.size()));
  });
  if (diagnostics.count() > mistakes) return;
  spec.program = op.program(sizes);
  spec.program.name = op.name;
  spec.program.launch = sizes.launch;
  const SharedReference reference = op.reference(sizes);
  for (OutputCheck& check : spec.checks) check.reference = reference;
}

}  // namespace gridrun
