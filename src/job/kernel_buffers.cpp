#include "job/kernel_buffers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/input_entry.hpp"

namespace gridrun {
namespace {

constexpr std::size_t max_buffers = 256;

struct Declared {
  const Node* name = nullptr;
  const Node* as_input = nullptr;
  const Node* as_output = nullptr;
  std::optional<InputEntry> entry;  // for an input
  bool is_output = false;
  bool is_scratch = false;
  std::optional<Shape> shape;

  // A buffer that is updated in place may have a key on either side.
  [[nodiscard]] const Node* find(std::string_view key) const {
    const Node* const found = as_input ? as_input->find(key) : nullptr;
    return found || !as_output ? found : as_output->find(key);
  }
};

// `inputs` or `outputs`, as a map or as a list of names.
std::vector<std::pair<const Node*, const Node*>> named_values(const Node* section,
                                                              std::string_view what) {
  std::vector<std::pair<const Node*, const Node*>> named;
  if (!section) return named;
  if (section->is_map()) {
    for (const auto& [key, value] : section->entries) named.emplace_back(key.get(), value.get());
  } else {
    for (const Node* const name : as_items(*section, what)) named.emplace_back(name, nullptr);
  }
  if (named.size() > max_buffers) {
    throw JobError(*section, fmt::format("more than the limit of {} {}", max_buffers, what));
  }
  NameSet seen;
  for (const auto& [name, value] : named) {
    if (!is_variable_name(as_text(*name, "a buffer's name")) || name->text == "i") {
      wrong_kind(*name, "a buffer's name", "letters, digits and '_', and not the index i");
    }
    if (!seen.insert(name->text).second) throw JobError(*name, "this name comes twice");
  }
  return named;
}

void declare_scratch(CaseReader& reader, std::vector<Declared>& all) {
  for (const auto& [name, value] : named_values(reader.job.find("scratch"), "scratch")) {
    if (std::ranges::count(all, name->text,
                           [](const Declared& known) { return known.name->text; }) > 0) {
      throw JobError(*name, fmt::format("'{}' is already an input or an output", name->text));
    }
    Declared& buffer = all.emplace_back(Declared{.name = name, .is_scratch = true});
    if (!value || value->is_null()) continue;
    buffer.as_input = &as_map(*value, "an entry of scratch");
    if (std::ranges::any_of(source_keys(), [&](auto key) { return buffer.find(key); })) {
      buffer.entry.emplace(reader, name->text, value, keys_of(Section::input));
    } else {
      check_keys(*value, "scratch", keys_of(Section::input), reader.diagnostics);
    }
  }
}

std::vector<Declared> declare_buffers(CaseReader& reader, std::vector<std::size_t>& outputs) {
  std::vector<Declared> all;
  for (const auto& [name, value] : named_values(reader.job.find("inputs"), "inputs")) {
    all.push_back({.name = name, .as_input = value});
    all.back().entry.emplace(reader, name->text, value, keys_of(Section::input));
  }
  // Without `outputs`, they are what `expect` names.
  const Node* const listed = reader.job.find("outputs");
  for (const auto& named : named_values(listed ? listed : reader.job.find("expect"), "outputs")) {
    auto buffer = std::ranges::find(all, named.first->text,
                                    [](const Declared& known) { return known.name->text; });
    if (buffer == all.end()) buffer = all.insert(buffer, {.name = named.first});
    buffer->is_output = true;
    buffer->as_output = listed ? named.second : nullptr;
    if (buffer->as_output && buffer->as_output->is_map()) {
      check_keys(*buffer->as_output, "an output", keys_of(Section::output), reader.diagnostics);
    }
    outputs.push_back(buffer - all.begin());
  }
  if (outputs.empty()) {
    throw JobError(reader.job,
                   "this job has no 'outputs': name the buffers that the kernel writes");
  }
  return all;
}

Dtype dtype_of(const CaseReader& reader, const Declared& buffer) {
  const Node* const own = buffer.find("dtype");
  return stored_as(own ? read_dtype(*own) : reader.spec.dtype);
}

void shapes_from_op(CaseReader& reader, const BuiltinOp& op, std::vector<Declared>& all,
                    std::span<const std::size_t> outputs) {
  const Node* const shape = reader.job.find("shape");
  std::vector<std::optional<std::uint64_t>> sizes(op.size_names.size());
  if (shape) sizes = read_named_sizes(reader, op, *shape);
  std::vector<std::optional<Shape>> input_shapes;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const auto& entry = all[i].entry;
    input_shapes.push_back(all[i].shape || !entry ? all[i].shape
                                                  : entry->own_shape(dtype_of(reader, all[i]),
                                                                     op.input_axes[i].size() == 2));
  }
  const Node& place = shape ? *shape : reader.job;
  const std::vector<Shape> shapes = located(
      place, [&] { return op.buffer_shapes(complete_sizes(op, sizes, input_shapes, place)); });
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    Declared& buffer = all[i < op.inputs.size() ? i : outputs[i - op.inputs.size()]];
    if (!buffer.shape) buffer.shape = shapes[i];
  }
}

// Each buffer has its own `shape`, else the job's, else its file's, else the first input's.
void settle_shapes(CaseReader& reader, const BuiltinOp* reference, std::vector<Declared>& all,
                   std::span<const std::size_t> outputs) {
  for (Declared& buffer : all) {
    if (const Node* const own = buffer.find("shape")) {
      buffer.shape = reader.params.shape(*own, "shape");
    }
  }
  const Node* const job_shape = reader.job.find("shape");
  std::optional<Shape> common;
  if (reference && !reference->size_names.empty() && !(job_shape && job_shape->is_list())) {
    shapes_from_op(reader, *reference, all, outputs);
  } else if (job_shape) {
    common = reader.params.shape(*job_shape, "shape");
  }
  const bool given = common.has_value();
  for (Declared& buffer : all) {
    if (!buffer.shape && !given && buffer.entry) {
      buffer.shape = buffer.entry->own_shape(dtype_of(reader, buffer), false);
    }
    if (!common && buffer.entry) common = buffer.shape;
  }
  for (Declared& buffer : all) {
    if (!buffer.shape) buffer.shape = common;
    if (buffer.shape) continue;
    throw JobError(*buffer.name,
                   fmt::format("'{}' needs a 'shape': give the job one, or this buffer its own",
                               buffer.name->text));
  }
}

void require_arity(const BuiltinOp& op, const Node& place, std::span<const Declared> all,
                   std::size_t outputs) {
  const auto inputs = static_cast<std::size_t>(
      std::ranges::count_if(all, [](const Declared& buffer) { return buffer.entry.has_value(); }));
  if (inputs >= op.inputs.size() && outputs >= op.outputs.size()) return;
  throw JobError(place, fmt::format("{} needs {} and {}, but the job has {} and {}", op.name,
                                    counted(op.inputs.size(), "input"),
                                    counted(op.outputs.size(), "output"), inputs, outputs));
}

}  // namespace

KernelBuffers read_kernel_buffers(CaseReader& reader, const BuiltinOp* reference) {
  KernelBuffers result;
  std::vector<Declared> all = declare_buffers(reader, result.outputs);
  if (reference) {
    require_arity(*reference, *reader.job.find("reference"), all, result.outputs.size());
  }

  declare_scratch(reader, all);

  std::vector<InputEntry> typed_by_job;
  for (const Declared& buffer : all) {
    if (reader.params.has(buffer.name->text)) {
      throw JobError(*buffer.name,
                     fmt::format("'{}' names both a buffer and a param", buffer.name->text));
    }
    if (buffer.entry && !buffer.find("dtype")) typed_by_job.push_back(*buffer.entry);
  }
  reader.spec.dtype = job_dtype(reader, typed_by_job);
  settle_shapes(reader, reference, all, result.outputs);

  for (const Declared& buffer : all) {
    const Shape shape = buffer.shape.value_or(Shape());
    if (buffer.entry) {
      buffer.entry->add_to_case(reader, dtype_of(reader, buffer), &shape);
    } else {
      reader.spec.buffers.push_back({buffer.name->text, dtype_of(reader, buffer), shape});
    }
    reader.spec.buffers.back().is_scratch = buffer.is_scratch;
    if (buffer.is_output) {
      const Node* file = buffer.as_output;
      if (file && !file->is_scalar()) file = file->find("file");
      reader.spec.buffers.back().is_output = true;
      reader.spec.buffers.back().output_file = read_file_name(
          reader, file ? *file : *make_scalar(buffer.name->text + ".npy", buffer.name->position));
    }
    const Node* const reinterpret = buffer.find("reinterpret");
    result.places.push_back(buffer.name);
    result.reinterpret.push_back(reinterpret != nullptr && as_flag(*reinterpret, "reinterpret"));
  }
  return result;
}

}  // namespace gridrun
